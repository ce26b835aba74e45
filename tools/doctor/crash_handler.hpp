#pragma once

#include <array>
#include <csignal>
#include <string>

namespace exastep::doctor {

/// While it lives, a crash or a library's call of exit prints this line, and ends the process with status 1.
/// There may be one at a time.
class CrashHandler {
 public:
  explicit CrashHandler(std::string line);
  CrashHandler(const CrashHandler&) = delete;
  CrashHandler& operator=(const CrashHandler&) = delete;
  ~CrashHandler();

 private:
  static constexpr std::array fatal{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

  std::string line_;
  std::array<struct sigaction, fatal.size()> before_{};
};

}  // namespace exastep::doctor
