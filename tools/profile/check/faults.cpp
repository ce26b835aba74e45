#include "tools/profile/check/sanitizer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "tools/profile/strings.hpp"
#include "tools/results/profile_text.hpp"

namespace exastep::profile::check {
namespace {

constexpr std::string_view prefix = "=========";

struct Rule {
  const char* sign;  ///< In a report's first line, in lower case.
  const char* name;
  const char* advice;
};

constexpr const char* race_advice =
    "Put a barrier (__syncthreads or __syncwarp) between the two accesses, or give each thread its own element.";

constexpr std::array rules{
    Rule{"race reported", "race", race_advice},
    Rule{"hazard detected", "race", race_advice},
    Rule{"uninitialized", "uninitialised-read",
         "Write this memory, its halos too, before a kernel or a copy reads it."},
    Rule{"barrier error", "barrier", "Let every thread that a barrier or its mask names reach that same barrier."},
    Rule{"invalid __", "invalid-access",
         "Check this line's index and alignment against the allocation. In a stencil, check the halo's width."},
    Rule{"leaked", "leak", "Free this allocation."},
    Rule{"program hit", "failed-call",
         "Mend the faults in kernels first; then check this call's arguments and result."},
    Rule{"", "error", "Read the report, and run again with --out FILE to keep the whole log."}};

/// From "f(int)+0xb0 in a.cu:19 [2 hazards]", or the older "0xb0 in /src/a.cu:19:f(int)".
Place place_in(std::string text) {
  if (text.ends_with(']')) text.erase(std::min(text.rfind(" ["), text.size()));
  const std::size_t in = text.starts_with("0x") ? text.find(" in ") : text.rfind(" in ");
  Place place{text.substr(0, std::min({in, text.rfind("+0x"), text.rfind(" [0x")})), "", 0};
  const std::string where = in == std::string::npos ? "" : text.substr(in + 4);
  const std::size_t colon = where.find(':');
  char* after = nullptr;
  if (colon != std::string::npos) place.line = std::strtoll(where.c_str() + colon + 1, &after, 10);
  if (place.line > 0) place.file = where.substr(0, colon);
  if (text.starts_with("0x")) place.function = place.line > 0 && *after == ':' ? after + 1 : where;
  return place;
}

/// Where the accesses are; or, for a report on the host, its innermost frame that has a source line or a name.
std::vector<Place> places_in(const std::vector<std::string>& lines) {
  std::vector<Place> accesses;
  std::vector<Place> frames;
  for (const std::string& line : lines) {
    const std::size_t access = line.find("access at ");
    if (line.starts_with("at ")) accesses.push_back(place_in(line.substr(3)));
    if (access != std::string::npos && !contains(line, "Host API"))
      accesses.push_back(place_in(line.substr(access + 10)));
    if (line.starts_with("Host Frame:") && line.find_first_not_of(' ', 11) != std::string::npos) {
      frames.push_back(place_in(line.substr(line.find_first_not_of(' ', 11))));
    }
  }
  if (!accesses.empty() || frames.empty()) return accesses;
  const auto known = std::find_if(frames.begin(), frames.end(), [](const Place& frame) { return frame.line > 0; });
  return {known == frames.end() ? frames.front() : *known};
}

std::string example_of(const std::vector<std::string>& lines) {
  constexpr std::size_t most_lines = 6;
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines) && !lines[i].starts_with("Saved host"); ++i) {
    if (!lines[i].starts_with("at ")) text += (i == 0 ? "" : "; ") + lines[i];
  }
  return text;
}

/// "0-3, 7"
std::string runs_text(const std::set<int>& ranks) {
  std::vector<std::string> runs;
  for (const int rank : ranks) {
    if (!ranks.contains(rank - 1)) runs.push_back(std::to_string(rank));
    if (ranks.contains(rank - 1) && !ranks.contains(rank + 1)) runs.back() += fmt::format("-{}", rank);
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace

std::string Place::text() const { return file.empty() ? function : fmt::format("{}:{}", file, line); }

void Faults::read(std::istream& log, std::optional<int> rank) {
  // A report is a line and the indented ones under it.
  std::vector<std::string> report;
  bool has_summary = false;
  for (std::string line; std::getline(log, line);) {
    if (!line.starts_with(prefix)) continue;
    if (line.ends_with('\r')) line.pop_back();
    has_summary = has_summary || contains(line, " SUMMARY: ");
    const std::size_t first = line.find_first_not_of(' ', prefix.size());
    if (first == std::string::npos || first <= prefix.size() + 1) take_report(std::exchange(report, {}), rank);
    if (first != std::string::npos) report.push_back(line.substr(first));
  }
  take_report(report, rank);
  if (!has_summary && !obstacle) obstacle = "its log ends without a summary";
}

void Faults::take_remark(const std::string& line) {
  const std::string lower = lower_case(line);
  std::string warning;
  if (contains(lower, "not printed")) {
    warning = "the sanitizer stopped reporting at its limit; mend these faults and run again for the rest";
  } else if (lower.starts_with("error:") && !contains(lower, "terminate successfully")) {
    obstacle = obstacle.value_or(line);
  } else if (lower.starts_with("warning:") || lower.starts_with("internal sanitizer error")) {
    warning = line;
  }
  if (!warning.empty() && std::count(warnings.begin(), warnings.end(), warning) == 0) warnings.push_back(warning);
}

void Faults::take_report(const std::vector<std::string>& lines, std::optional<int> rank) {
  if (lines.empty()) return;
  const std::string title = lower_case(lines[0]);
  const Rule& rule =
      *std::find_if(rules.begin(), rules.end(), [&](const Rule& each) { return contains(title, each.sign); });
  const bool is_unknown = &rule == &rules.back();
  const bool is_remark = lines.size() == 1 || title.starts_with("internal sanitizer") || places_in(lines).empty();
  if (contains(title, " summary:") || (is_unknown && is_remark)) {
    take_remark(lines[0]);
    return;
  }

  std::vector<Place> places = places_in(lines);
  if (places.empty()) places.push_back({"an unknown place", "", 0});
  const auto add = [&](const std::optional<Place>& other) {
    // Calls that fail in one function are told apart by their names, which end the first line.
    const std::string call = rule.name == std::string("failed-call") ? lines[0].substr(lines[0].rfind(' ')) : "";
    const std::string key = fmt::format("{} {} {}{}", places[0].text(), other ? other->text() : "", rule.name, call);
    Fault& fault = faults_.try_emplace(key, Fault{rule.name, rule.advice, places[0], other, example_of(lines), 0, {}})
                       .first->second;
    ++fault.reports;
    if (rank) fault.ranks.insert(*rank);
  };
  if (places.size() == 1) add(std::nullopt);
  for (std::size_t i = 1; i < places.size(); ++i) add(places[i]);
}

std::vector<Fault> Faults::ranked() const {
  std::vector<Fault> list;
  list.reserve(faults_.size());
  for (const auto& [key, fault] : faults_) list.push_back(fault);
  std::stable_sort(list.begin(), list.end(), [](const Fault& one, const Fault& other) {
    return std::pair(one.rule != "failed-call", one.reports) > std::pair(other.rule != "failed-call", other.reports);
  });
  return list;
}

std::string faults_text(const Faults& faults, const std::string& tool) {
  std::string text;
  for (const std::string& warning : faults.warnings) text += "warning: " + shown(warning, 1000) + "\n";
  const std::vector<Fault> list = faults.ranked();
  bool lacks_lines = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Fault& fault = list[i];
    const std::string ranks = fmt::format(", on rank{} {}", fault.ranks.size() > 1 ? "s" : "", runs_text(fault.ranks));
    text += fmt::format("  {}. {} at {}: {}{}\n     {}\n     Try: {}\n", i + 1, fault.rule, shown(fault.where(), 300),
                        counted(fault.reports, "report"), fault.ranks.empty() ? "" : ranks, shown(fault.example, 1000),
                        fault.advice);
    lacks_lines = lacks_lines || fault.place.file.empty();
  }
  if (lacks_lines) text += "For source lines, compile kernels with -lineinfo and host code with -g.\n";
  return list.empty() ? text + tool + " found no fault.\n" : text;
}

}  // namespace exastep::profile::check
