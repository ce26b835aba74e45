#include "tools/profile/trace/input/imports.hpp"

#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "tools/profile/strings.hpp"

namespace exastep::profile::trace {
namespace fs = std::filesystem;
namespace {

enum class Format { other, trace, sqlite, csv, report };

Format format_of(const fs::path& path) {
  std::error_code unknown;
  if (!fs::is_regular_file(path, unknown)) return Format::other;
  if (path.extension() == ".nsys-rep" || path.extension() == ".qdrep") return Format::report;
  // Room for a program's own output above the header.
  std::string head(1 << 20, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  if (head.starts_with("SQLite format 3")) return Format::sqlite;
  if (contains(head, "\"traceEvents\"")) return Format::trace;
  // An empty file has only its name to go by. nsys names its files after its reports.
  const bool is_empty_report =
      head.find_first_not_of(" \r\n") == std::string::npos &&
      contains_any(lower_case(path.filename().string()), {"nsys", "sum.", "trace", "cuda_", ".sqlite"});
  return is_empty_report || is_nsys_csv(head) ? Format::csv : Format::other;
}

}  // namespace

bool is_program_profile(const fs::path& path) { return format_of(path) != Format::other; }

Summary import_profiles(const std::vector<fs::path>& paths, const TakeProcess& take) {
  std::vector<fs::path> reports;
  int next_rank = 0;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    if (!seen.insert(resolved(path)).second) continue;
    switch (format_of(path)) {
      case Format::trace:
        read_trace_file(path, take);
        break;
      case Format::sqlite:
        read_nsys_sqlite(path, next_rank, take);
        break;
      case Format::report:
        throw InputError(path.string() +
                         ": only nsys reads this format; import what nsys export --type sqlite makes of it");
      default:
        reports.push_back(path);
    }
  }
  return read_nsys_csv(reports, take);
}

}  // namespace exastep::profile::trace
