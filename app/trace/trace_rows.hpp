#pragma once

#include "app/trace/trace.hpp"

namespace exastep::profile::trace {

/// Shares out events among the rows of a viewer: one for each stream, and two for each thread. Perfetto drops a slice
/// that overlaps another of its row without lying in it, so such an event goes to a further row.
class Rows {
 public:
  /// Events must come in order of their starts, and the longer first.
  std::size_t row_of(const Event& event);

  /// Each row's number and title, from the top of the screen.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::string>> titles() const;

 private:
  struct Row {
    std::size_t number;
    std::vector<std::int64_t> open_until;  ///< The ends of the slices that lie within each other.
  };
  enum class Holds { work, ranges, calls };

  std::map<std::tuple<int, std::uint32_t, Holds>, std::vector<Row>> tracks_;  ///< By device, or none, and lane.
  std::size_t count_ = 0;
};

}  // namespace exastep::profile::trace
