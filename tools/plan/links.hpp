#pragma once

#include <optional>
#include <set>
#include <string>

#include "tools/plan/curve.hpp"

namespace exastep::plan {

/// What was measured of one way between two devices. Sizes are in bytes.
struct Link {
  Curve alone;     ///< One message, from its start to its arrival.
  Curve streamed;  ///< Each of many that follow one another.
  Curve exchange;  ///< A whole halo exchange with its packing, by all that a device sends. It outranks the others.
  std::set<std::string> files;

  [[nodiscard]] bool empty() const { return alone.empty() && streamed.empty() && exchange.empty(); }
  [[nodiscard]] double latency() const { return seconds_for({0}); }

  /// What one more message adds.
  [[nodiscard]] double seconds_of_more(double bytes) const;

  /// For messages to several peers at once.
  [[nodiscard]] double seconds_for(const std::vector<double>& messages) const;
};

/// One transport's links.
struct Fabric {
  Link within;
  Link between;
};

/// A sum of a few numbers over all ranks, as it was measured between nodes.
struct ReductionSample {
  double ranks = 2;
  double seconds = 0;
};

}  // namespace exastep::plan
