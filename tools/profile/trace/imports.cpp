#include "tools/profile/trace/imports.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "app/trace/trace_file.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "tools/profile/trace/nsys_csv.hpp"
#include "tools/profile/trace/nsys_sqlite.hpp"

namespace exastep::profile::trace {
namespace fs = std::filesystem;
namespace {

enum class Format { other, trace, sqlite, csv, report };

/// An empty file has only its name to go by. nsys names its files after its reports.
bool is_named_by_nsys(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  constexpr std::array parts{"nsys", "sum.", "trace", "cuda_", ".sqlite"};
  return std::any_of(parts.begin(), parts.end(),
                     [&](const char* part) { return name.find(part) != std::string::npos; });
}

Format format_of(const fs::path& path) {
  std::error_code unknown;
  if (!fs::is_regular_file(path, unknown)) return Format::other;
  if (path.extension() == ".nsys-rep" || path.extension() == ".qdrep") return Format::report;
  // Room for a program's own output above the header.
  std::string head(1 << 20, '\0');
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  if (head.starts_with("SQLite format 3")) return Format::sqlite;
  if (head.find("\"traceEvents\"") != std::string::npos) return Format::trace;
  if (head.find_first_not_of(" \r\n") == std::string::npos && is_named_by_nsys(path)) return Format::csv;
  try {
    std::istringstream lines(csv_text(head, path.string()));
    for (std::string line; std::getline(lines, line);) {
      if (NsysTable::headed_by(line) || line.starts_with("SKIPPED: ")) return Format::csv;
    }
  } catch (const InputError&) {
    return Format::other;  // It is not text, which ncu's reader will say.
  }
  return Format::other;
}

}  // namespace

bool is_program_profile(const fs::path& path) { return format_of(path) != Format::other; }

Summary import_profiles(const std::vector<fs::path>& paths, const TakeProcess& take) {
  NsysReports reports;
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
        reports.read(path);
    }
  }
  if (ProcessTrace timeline = reports.take_timeline(); !timeline.events.empty()) take(std::move(timeline));
  return reports.totals();
}

}  // namespace exastep::profile::trace
