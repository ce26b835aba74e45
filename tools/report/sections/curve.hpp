#pragma once

#include "tools/report/document.hpp"
#include "tools/results/figures.hpp"

namespace exastep::report {

/// One figure of one run against the message size.
struct Curve {
  const Input* input;
  const Run* run;
  Figure figure;
  Facts variant;  ///< What its rows share, where a run sweeps data types, operations, roots or windows.
  bool in_place = false;
  std::vector<Point> points;  ///< One for each size, in order. A row without a size is at 0.
  std::vector<Point> failed;
  bool sized = false;
  bool repeats = false;  ///< Whether a point is the median of several rows.

  [[nodiscard]] std::string unit() const { return figure.unit == "us" ? "µs" : std::string(figure.unit); }
};

std::vector<Curve> curves_of(const Run& run, const Input& input);

/// Adds the curve's peak or latency, its half-bandwidth size and its dips. `name` tells it from those beside it.
void judge(const Curve& curve, const std::string& name, Document& document);

/// Adds how the curve stands to another, at the size that matters most of those that both have.
void relate(const Curve& curve, const std::string& name, const Curve& base, const std::string& base_name,
            Document& document);

}  // namespace exastep::report
