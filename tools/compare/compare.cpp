#include "tools/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "tools/compare/records.hpp"
#include "tools/compare/rows.hpp"

namespace exastep {
namespace {

using comparing::Group;

constexpr std::size_t most_warnings = 8;

void add_warnings(const Group& group, std::string_view side, std::vector<std::string>& notes) {
  std::size_t count = 0;
  for (const Run* run : group.runs) {
    for (const std::string& warning : run->warnings) {
      if (count++ < most_warnings) notes.push_back(fmt::format("{}: {}", side, warning));
    }
  }
}

TestComparison compare_match(const comparing::Match& match, double tolerance) {
  const Group& known = match.base != nullptr ? *match.base : *match.now;
  TestComparison test{known.first().test, known.first().library, known.meaning, 0, 0, {}, {}};
  if (match.base != nullptr) test.base_runs = match.base->runs.size();
  if (match.now == nullptr) return test;
  test.new_runs = match.now->runs.size();
  test.rows = comparing::compare_rows(match.base != nullptr ? *match.base : Group{}, *match.now, tolerance);
  const auto failed_without_row = [](const Run* run) {
    return value_of(run->settings, "validation_failed") == Value(true);
  };
  // If all of them died, BASE's rows are missing. One that died within its heading is in a group of its own.
  const auto dead = std::ranges::count_if(match.now->runs, [](const Run* run) { return run->rows.size() == 0; });
  const bool has_crashed = dead > 0 && (match.base == nullptr || dead < std::ssize(match.now->runs));
  if (has_crashed || std::any_of(match.now->runs.begin(), match.now->runs.end(), failed_without_row)) {
    test.rows.push_back({{}, {}, {}, {}, Verdict::failed});
  }
  if (match.base != nullptr) {
    test.notes = comparing::differences(*match.base, *match.now);
    add_warnings(*match.base, "BASE", test.notes);
  }
  add_warnings(*match.now, "NEW", test.notes);
  return test;
}

/// A run that died before its first row counts: that is a regression, and no mistake of the user's.
bool has_common_ground(const TestComparison& test) {
  if (test.base_runs == 0 || test.new_runs == 0) return false;
  const auto any = [&](Verdict verdict) {
    return std::any_of(test.rows.begin(), test.rows.end(), [&](const Change& c) { return c.verdict == verdict; });
  };
  return any(Verdict::same) || any(Verdict::better) || any(Verdict::worse) || any(Verdict::failed) ||
         (any(Verdict::missing) && !any(Verdict::added));
}

std::string contents_of(const std::vector<Group>& groups) {
  if (groups.empty()) return "no run";
  const Run& run = groups.front().first();
  std::string text = run_name(run);
  for (const auto& [key, value] : groups.front().meaning) text += fmt::format(", {} {}", key, value_text(value));
  if (run.rows.size() == 0) text += ", no rows";
  return groups.size() > 1 ? fmt::format("{} and {} more", text, groups.size() - 1) : text;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 8> names{"same",    "better",     "worse",   "failed",
                                                  "missing", "incomplete", "skipped", "added"};
  return names[static_cast<std::size_t>(verdict)];
}

std::optional<double> Change::percent() const {
  if (!base || !now || base->value == 0) return std::nullopt;
  return 100 * (now->value / base->value - 1);
}

std::size_t Comparison::count(Verdict verdict) const {
  std::size_t total = 0;
  for (const TestComparison& test : tests) {
    total += std::count_if(test.rows.begin(), test.rows.end(), [&](const Change& c) { return c.verdict == verdict; });
  }
  return total;
}

std::size_t Comparison::missing_tests() const {
  return std::count_if(tests.begin(), tests.end(), [](const TestComparison& test) { return test.new_runs == 0; });
}

bool Comparison::regressed() const {
  if (count(Verdict::worse) + count(Verdict::failed) > 0) return true;
  const bool has_figures = count(Verdict::same) + count(Verdict::better) > 0;
  return count(Verdict::missing) + count(Verdict::incomplete) + missing_tests() > 0 &&
         !(rules.allow_missing && has_figures);
}

Comparison compare(Source base, Source now, const CompareRules& rules) {
  for (Source* source : {&base, &now}) {
    if (std::optional<Run> run = comparing::solver_run(*source)) source->runs.push_back(std::move(*run));
  }
  const std::vector<Group> before = comparing::groups_of(base.runs);
  const std::vector<Group> after = comparing::groups_of(now.runs);
  Comparison comparison{base.path, now.path, rules, {}};
  for (const comparing::Match& match : comparing::match_groups(before, after)) {
    comparison.tests.push_back(compare_match(match, rules.tolerance));
  }
  if (std::any_of(comparison.tests.begin(), comparison.tests.end(), has_common_ground)) return comparison;
  throw InputError(
      fmt::format("nothing can be compared: {} has {}; {} has {}; give runs of the same test, settings and sizes",
                  base.path.string(), contents_of(before), now.path.string(), contents_of(after)));
}

}  // namespace exastep
