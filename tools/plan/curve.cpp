#include "tools/plan/curve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace exastep::plan {

void Curve::add(double size, double seconds) { times_[size].push_back(seconds); }

double Curve::at(double size, double fixed_seconds) const {
  const auto mean = [](const auto& entry) {
    const std::vector<double>& times = entry->second;
    return std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  };
  const auto along = [&](const auto& low, const auto& high, double to) {
    return std::lerp(mean(low), mean(high), (to - low->first) / (high->first - low->first));
  };
  const auto above = times_.lower_bound(size);
  if (above == times_.end()) {
    const auto last = std::prev(above);
    return last->first > 0 ? mean(last) * size / last->first : mean(last);
  }
  if (above->first == size) return mean(above);
  if (above != times_.begin()) return along(std::prev(above), above, size);
  const double fixed = times_.size() > 1 ? along(above, std::next(above), 0) : fixed_seconds;
  return std::lerp(std::clamp(fixed, 0.0, mean(above)), mean(above), size / above->first);
}

}  // namespace exastep::plan
