#include "tools/profile/trace/intervals.hpp"

#include <algorithm>

namespace exastep::profile::trace {

Intervals::Intervals(std::vector<Interval> given) {
  std::sort(given.begin(), given.end(), [](Interval one, Interval other) { return one.start < other.start; });
  for (const Interval& next : given) {
    if (next.length() <= 0) continue;
    if (parts_.empty() || next.start > parts_.back().end) parts_.push_back(next);
    parts_.back().end = std::max(parts_.back().end, next.end);
  }
  for (const Interval& part : parts_) sums_.push_back(sums_.back() + part.length());
}

std::size_t Intervals::count_ended_by(std::int64_t time) const {
  return std::partition_point(parts_.begin(), parts_.end(), [&](Interval part) { return part.end <= time; }) -
         parts_.begin();
}

std::optional<std::size_t> Intervals::part_at(std::int64_t time) const {
  const std::size_t next = count_ended_by(time);
  return next < parts_.size() && parts_[next].start <= time ? std::optional(next) : std::nullopt;
}

std::int64_t Intervals::length_before(std::int64_t time) const {
  const std::size_t next = count_ended_by(time);
  return sums_[next] + (next < parts_.size() ? std::max<std::int64_t>(0, time - parts_[next].start) : 0);
}

std::int64_t Intervals::length_in(Interval window) const {
  return window.length() > 0 ? length_before(window.end) - length_before(window.start) : 0;
}

Interval Intervals::hull() const {
  return parts_.empty() ? Interval() : Interval{parts_.front().start, parts_.back().end};
}

Intervals Intervals::operator|(const Intervals& other) const {
  std::vector<Interval> both = parts_;
  both.insert(both.end(), other.parts_.begin(), other.parts_.end());
  return Intervals(std::move(both));
}

Intervals Intervals::operator-(const Intervals& other) const {
  std::vector<Interval> left;
  for (Interval rest : parts_) {
    for (std::size_t i = other.count_ended_by(rest.start); i < other.parts_.size(); ++i) {
      if (other.parts_[i].start >= rest.end) break;
      left.push_back({rest.start, other.parts_[i].start});
      rest.start = other.parts_[i].end;
    }
    left.push_back(rest);
  }
  return Intervals(std::move(left));
}

}  // namespace exastep::profile::trace
