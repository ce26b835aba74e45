#include "report/destinations.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "report/crate/storage.hpp"
#include "report/page/page.hpp"
#include "report/words.hpp"

namespace exastep::report {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void refuse(const char* flag, const fs::path& path, const std::string& cause) {
  throw InputError(printable(fmt::format("{} {}: {}", flag, path.string(), cause)));
}

}  // namespace

Format format_of(const fs::path& output) {
  constexpr std::array extensions{".html", ".svg", ".png", ".pdf", ".csv"};
  for (std::size_t i = 0; i < extensions.size(); ++i) {
    if (lower_case(output.extension().string()) == extensions.at(i)) return static_cast<Format>(i);
  }
  refuse("--out", output, "unknown format; end the name in .html, .svg, .png, .pdf or .csv, or use --json or --zip");
}

fs::path resolved(const fs::path& path) {
  std::error_code failure;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, failure), failure);
  if (failure) return path;
  return whole.has_filename() ? whole : whole.parent_path();
}

void check_destinations(const Request& request) {
  std::vector<std::pair<const char*, fs::path>> outputs;
  for (const fs::path& path : request.outputs) {
    if (format_of(path) == Format::html && page_obstacle()) throw RunError(path.string() + ": " + *page_obstacle());
    outputs.emplace_back("--out", path);
  }
  if (request.record) outputs.emplace_back("--json", *request.record);
  if (request.zip) outputs.emplace_back("--zip", *request.zip);

  const std::string crate = request.crate ? resolved(*request.crate).string() + "/" : "";
  const auto is_in_crate = [&](const fs::path& path) {
    return request.crate && (resolved(path).string() + "/").starts_with(crate);
  };
  std::set<fs::path> taken;
  for (const auto& [flag, path] : outputs) {
    for (const fs::path& input : request.files) {
      std::error_code missing;
      if (fs::equivalent(path, input, missing)) refuse(flag, path, "this would replace an input; choose another name");
    }
    if (!taken.insert(resolved(path)).second) refuse(flag, path, "two outputs have this name; give each its own");
    if (is_in_crate(path))
      refuse(flag, path, "this lies in the crate, which has its own page and plots; choose a place outside");
    check_writable(path);
  }
  if (!request.crate) return;
  for (const fs::path& input : request.files) {
    if (is_in_crate(input))
      refuse("--crate", *request.crate, "this would replace the input " + input.string() + "; name a new folder");
  }
  check_replaceable(*request.crate);
}

}  // namespace exastep::report
