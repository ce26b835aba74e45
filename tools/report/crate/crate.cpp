#include "tools/report/crate/crate.hpp"

#include <fmt/format.h>

#include "tools/report/crate/checksum.hpp"
#include "tools/report/crate/public_record.hpp"
#include "tools/report/csv.hpp"
#include "tools/report/drawing/figure.hpp"
#include "tools/report/json_text.hpp"
#include "tools/report/page/page.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

void add_input(const Input& input, CrateFiles& files, const Notes& note) {
  const std::size_t index = input.index;
  const std::string stem = fmt::format("{:02}-{}", index + 1, safe_name(input.label));
  const std::string origin = fmt::format("{} (SHA-256 {})", input.file_name(), input.sha256);
  if (!input.is_record()) {
    const bool is_log = input.source.format == Source::Format::log;
    files.push_back({"inputs/" + stem + (is_log ? ".txt" : ".json"), is_log ? "text/plain" : "application/json",
                     "The benchmark's own output in " + origin, input.source.publishable, index});
    return;
  }
  std::set<std::string> withheld = input.withheld;
  files.push_back({"inputs/" + stem + ".json", "application/json", "The documented keys of the record " + origin,
                   public_record(input, withheld), index});
  if (const auto output = input.record()["output"].text()) {
    files.push_back({"raw/" + stem + ".txt", "text/plain", "What the run " + input.label + " printed", *output, index});
  }
  if (withheld.empty()) return;
  note(printable(fmt::format("{}: left out of the crate, as they may hold the environment: {}",
                             input.source.path.string(), listed({withheld.begin(), withheld.end()}, 8))));
}

void add_plots(const Document& document, CrateFiles& files) {
  std::size_t number = 0;
  for (const Chart* chart : document.charts()) {
    const std::string stem = fmt::format("plots/{:02}-{}", ++number, safe_name(chart->title));
    std::string description = chart->title + ".";
    for (const std::string& remark : chart->notes) description += " " + remark;
    files.push_back({stem + ".svg", "image/svg+xml", description, draw_figure({chart}, Picture::svg)});
    files.push_back({stem + ".png", "image/png", description, draw_figure({chart}, Picture::png)});
  }
}

/// Repositories show a preview without running scripts, so its plots are the crate's pictures.
Document preview_of(const Document& report, const CrateFiles& files) {
  Document preview = report;
  Section plots{"Plots"};
  Listing contents{"Files", {"File", "Contents", "Bytes"}};
  for (const CrateFile& file : files) {
    if (file.media_type == "image/svg+xml") plots.pictures.push_back(file.path);
    contents.add({{file.path, file.description, std::to_string(file.bytes.size())}, false, file.path});
  }
  preview.sections.clear();
  if (!plots.pictures.empty()) preview.sections.push_back(plots);
  preview.sections.push_back({"Contents", {}, {}, {}, {contents}});
  return preview;
}

}  // namespace

CrateFiles crate_of(const Study& study, const Notes& note) {
  const Document& document = study.document;
  const auto obstacle = page_obstacle();
  if (obstacle) note("the crate gets no page or preview: " + *obstacle);
  if (!document.credit.license) note("the crate states no licence, so others may not reuse it; give --license");
  if (document.credit.authors.empty()) note("the crate names no author, whom a citation needs; give --author");

  CrateFiles files;
  if (!obstacle) files.push_back({"report.html", "text/html", "The report, with charts", page_of(document)});
  files.push_back({"rows.csv", "text/csv", "Every row of every run", csv_of(study.inputs)});
  files.push_back({"findings.json", "application/json", "The report's findings",
                   findings_record(document, study.inputs, study.request)});
  add_plots(document, files);
  for (const Input& input : study.inputs) add_input(input, files, note);
  for (CrateFile& file : files) file.sha256 = sha256_of(file.bytes);

  const std::string metadata = metadata_of(study, files);
  if (!obstacle) files.push_back({preview_name, "", "", page_of(preview_of(document, files), metadata)});
  files.push_back({metadata_name, "", "", metadata});
  std::string sums;
  for (const CrateFile& file : files) {
    sums += fmt::format("{}  {}\n", file.sha256.empty() ? sha256_of(file.bytes) : file.sha256, file.path);
  }
  files.push_back({checksums_name, "", "", sums});
  return files;
}

}  // namespace exastep::report
