#include <fmt/format.h>

#include <list>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "tools/report/crate/storage.hpp"
#include "tools/report/csv.hpp"
#include "tools/report/destinations.hpp"
#include "tools/report/figure.hpp"
#include "tools/report/json_text.hpp"
#include "tools/report/page/page.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

std::string figure_of(const std::filesystem::path& path, const Document& document, ImageFormat format,
                      const Notes& note) {
  const std::vector<const Chart*> charts = document.charts();
  if (charts.empty()) {
    throw InputError(
        fmt::format("--out {}: these files hold no curve, matrix or field; write .html or .csv", path.string()));
  }
  if (charts.size() > most_panels) {
    note(fmt::format("{} has the first {} of {} charts; a crate has each as a file", path.string(), most_panels,
                     charts.size()));
  }
  std::set<std::string> told;
  for (std::size_t i = 0; i < std::min(charts.size(), most_panels); ++i) {
    for (const std::string& remark : charts[i]->notes) {
      if (told.insert(remark).second) note(fmt::format("for the caption of {}: {}", path.string(), remark));
    }
  }
  return draw_figure(charts, format);
}

std::string render(const std::filesystem::path& path, const Study& study, const Notes& note) {
  const Format format = format_of(path);
  if (format == Format::html) return page_of(study.document);
  if (format == Format::csv) return csv_of(study.inputs);
  if (format == Format::svg) return figure_of(path, study.document, ImageFormat::svg, note);
  return figure_of(path, study.document, format == Format::png ? ImageFormat::png : ImageFormat::pdf, note);
}

std::string summary_of(const Document& document) {
  constexpr std::size_t most_lines = 20;
  const std::vector<Finding>& findings = document.findings;
  std::string text;
  for (std::size_t i = 0; i < std::min(findings.size(), most_lines); ++i) {
    text +=
        printable(fmt::format("{:<8} {}: {}", name_of(findings[i].level), findings[i].subject, findings[i].text), 400) +
        "\n";
  }
  if (findings.size() > most_lines)
    text += fmt::format("and {}\n", counted(findings.size() - most_lines, "more finding"));
  return text;
}

std::string write_report(const Request& request, const Notes& note) {
  Credit credit = check_credit(request.credit);
  check_destinations(request);
  std::optional<StagedCrate> folder;
  if (request.crate) folder.emplace(resolved(*request.crate));
  Inputs inputs = read_inputs(request);
  const std::vector<std::string> loose_digests = assign_digests(request.container_digests, inputs);
  const Document document = compose(request, std::move(credit), inputs);
  const Study study{request, inputs, document, loose_digests};

  // Nothing gets its name until everything is written, and a refusal is the only line.
  std::vector<std::string> remarks;
  const Notes later = [&](const std::string& remark) { remarks.push_back(remark); };
  for (const std::string& digest : loose_digests) {
    later(printable(fmt::format("no file is known to have run in {}; put LABEL= before it to name one", digest)));
  }
  std::list<OutputFile> files;
  std::string summary = summary_of(document);
  const auto stage = [&](const std::filesystem::path& path, const std::string& bytes) {
    files.emplace_back(path).write(bytes);
    summary += fmt::format("wrote {}\n", path.string());
  };
  for (const auto& path : request.outputs) stage(path, render(path, study, later));
  if (request.record) stage(*request.record, findings_record(document, inputs, request));
  if (request.crate || request.zip) {
    const CrateFiles crate = crate_of(study, later);
    if (request.zip) stage(*request.zip, zip_of(crate));
    if (folder) {
      folder->write(crate);
      folder->commit();
      summary += fmt::format("wrote {}\n", request.crate->string());
    }
  }
  for (OutputFile& file : files) file.commit();
  for (const std::string& remark : remarks) note(remark);
  return summary;
}

}  // namespace
}  // namespace exastep::report

extern "C" [[gnu::visibility("default")]] const void* exastep_report_module() {
  static constexpr exastep::report::Module module{exastep::report::write_report};
  return &module;
}
