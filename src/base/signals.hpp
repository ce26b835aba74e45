#pragma once

#include <array>
#include <csignal>

#include "base/error.hpp"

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

class Interrupted : public Error {
 public:
  explicit Interrupted(const std::string& message) : Error(Status::not_achieved, message) {}
};

/// While it lives, the signals that ask a process to stop wait for a `check`, so that destructors run.
class StopSignals {
 public:
  /// Throws Interrupted if one has come.
  static void check();

 private:
  std::array<CaughtSignal, 5> caught_{CaughtSignal(SIGINT), CaughtSignal(SIGTERM), CaughtSignal(SIGHUP),
                                      CaughtSignal(SIGQUIT), CaughtSignal(SIGPIPE)};
};

}  // namespace exastep
