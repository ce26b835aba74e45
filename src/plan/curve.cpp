#include "plan/curve.hpp"

#include <algorithm>
#include <cmath>

namespace exastep::plan {

void Curve::add(double size, double seconds) {
  std::vector<double>& times = times_[size];
  times.insert(std::ranges::upper_bound(times, seconds), seconds);
}

double Curve::at(double size, double fixed_seconds) const {
  const auto median = [](const auto& entry) {
    const std::vector<double>& times = entry->second;
    return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  };
  const auto along = [&](const auto& low, const auto& high, double to) {
    return std::lerp(median(low), median(high), (to - low->first) / (high->first - low->first));
  };
  const auto above = times_.lower_bound(size);
  if (above == times_.end()) {
    const auto last = std::prev(above);
    return last->first > 0 ? median(last) * size / last->first : median(last);
  }
  if (above->first == size) return median(above);
  if (above != times_.begin()) return along(std::prev(above), above, size);
  const double fixed = times_.size() > 1 ? along(above, std::next(above), 0) : fixed_seconds;
  return std::lerp(std::clamp(fixed, 0.0, median(above)), median(above), size / above->first);
}

}  // namespace exastep::plan
