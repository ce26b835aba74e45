#pragma once

#include <string>
#include <thread>

namespace exastep {

constexpr double default_timeout_seconds = 600;

/// Marks a stretch in which this rank waits for others, or for a device that may. Only a Watchdog looks at it.
class Waiting {
 public:
  /// `what` is a literal that completes "waited in ...".
  explicit Waiting(const char* what);
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();

 private:
  const char* outer_;
};

/// While it lives, each wait may take this much longer than the time-out.
class Allowance {
 public:
  explicit Allowance(double seconds);
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance();

 private:
  double seconds_;
};

/// Ends the process, with a message and status 1, when one wait outlasts the time-out. No exception could: the waiting
/// thread is inside MPI or a driver. So only the program starts one, never the library.
class Watchdog {
 public:
  /// `advice` ends the message.
  Watchdog(int rank, double timeout_seconds, const std::string& advice);

 private:
  std::jthread thread_;
};

}  // namespace exastep
