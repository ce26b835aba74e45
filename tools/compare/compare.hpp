#pragma once

#include "tools/import/source.hpp"
#include "tools/results/figures.hpp"

namespace exastep {

struct CompareRules {
  double tolerance = 0.05;  ///< A fraction of the base's figure, allowed on top of the noise.
  bool allow_missing = false;
};

/// A figure, and the range in which noise and rounding leave it.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

enum class Verdict { same, better, worse, failed, missing, incomplete, skipped, added };

std::string_view name_of(Verdict verdict);

/// One figure of one row in both files.
struct Change {
  Facts row;  ///< The keys that tell the row from the others.
  std::optional<Figure> figure;
  std::optional<Estimate> base;
  std::optional<Estimate> now;
  Verdict verdict = Verdict::same;

  /// Of the base's value.
  [[nodiscard]] std::optional<double> percent() const;
};

/// One test with one set of settings. A side that lacks it has no runs.
struct TestComparison {
  std::optional<std::string> test;
  std::string library;
  Facts settings;
  std::size_t base_runs = 0;
  std::size_t new_runs = 0;
  std::vector<std::string> notes;
  std::vector<Change> rows;
};

struct Comparison {
  std::filesystem::path base;
  std::filesystem::path now;
  CompareRules rules;
  std::vector<TestComparison> tests;

  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] std::size_t missing_tests() const;
  [[nodiscard]] bool regressed() const;
};

/// Throws InputError if the files have nothing in common.
Comparison compare(Source base, Source now, const CompareRules& rules);

std::string to_json(const Comparison& comparison, const Machine& machine, const std::vector<std::string>& command);

}  // namespace exastep
