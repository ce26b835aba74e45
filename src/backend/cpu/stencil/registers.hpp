#pragma once

#include <algorithm>
#include <climits>
#include <list>
#include <utility>
#include <vector>

namespace exastep::cpu {

/// Says which register holds each value of straight code. When all are taken, the value that is needed last gives way.
class Registers {
 public:
  static constexpr int none = -1;

  /// `uses` has, for each value, the rising numbers of the instructions that read it.
  Registers(int count, std::vector<std::list<int>> uses)
      : uses_(std::move(uses)), register_of_(uses_.size(), none), held_(count, none), is_pinned_(count) {}

  [[nodiscard]] int holding(int value) const { return register_of_[value]; }
  [[nodiscard]] bool has_free() const { return std::ranges::count(held_, none) > 0; }
  [[nodiscard]] bool is_needed_after(int value, int instruction) const {
    return !uses_[value].empty() && uses_[value].back() > instruction;
  }

  /// The value stays where it is until the instruction has ended.
  void pin(int value) {
    if (holding(value) != none) is_pinned_[holding(value)] = true;
  }

  /// It never gives way.
  void keep(int value) { uses_[value] = {kept, INT_MAX}; }

  /// Returns the register, which is then pinned, and the value that it held, which is still needed, or `none`.
  std::pair<int, int> take(int value) {
    const auto next_use = [&](int which) {
      if (held_[which] == none) return INT_MAX;
      return is_pinned_[which] ? kept : uses_[held_[which]].front();
    };
    int best = 0;
    for (int which = 1; which < std::ssize(held_); ++which) best = next_use(which) > next_use(best) ? which : best;
    const int ousted = held_[best];
    put(value, best);
    return {best, ousted};
  }

  void put(int value, int which) {
    if (held_[which] != none) register_of_[held_[which]] = none;
    held_[which] = value;
    register_of_[value] = which;
    is_pinned_[which] = true;
  }

  /// An instruction has read the value. After the last, its register is free.
  void note_use(int value, int instruction) {
    std::list<int>& left = uses_[value];
    while (!left.empty() && left.front() == instruction) left.pop_front();
    if (left.empty() && holding(value) != none) held_[std::exchange(register_of_[value], none)] = none;
  }

  void unpin_all() { is_pinned_.assign(is_pinned_.size(), false); }

 private:
  static constexpr int kept = -1;  ///< Sooner than any instruction.

  std::vector<std::list<int>> uses_;  ///< That are still to come.
  std::vector<int> register_of_;
  std::vector<int> held_;  ///< By each register.
  std::vector<bool> is_pinned_;
};

}  // namespace exastep::cpu
