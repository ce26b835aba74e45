#pragma once

#include <csignal>

namespace exastep {

/// While it lives, a signal only sets a flag. There may be one for each signal at a time.
class CaughtSignal {
 public:
  explicit CaughtSignal(int number);
  CaughtSignal(const CaughtSignal&) = delete;
  CaughtSignal& operator=(const CaughtSignal&) = delete;
  ~CaughtSignal();

  [[nodiscard]] int number() const { return number_; }

  /// Whether it came since this was last asked.
  [[nodiscard]] bool take() const;

 private:
  int number_;
  struct sigaction before_ {};
};

}  // namespace exastep
