#include "tools/doctor/crash_handler.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace exastep::doctor {
namespace {

std::atomic<const std::string*> pending = nullptr;

void print_and_exit() {
  const std::string* line = pending.exchange(nullptr);
  if (line == nullptr) return;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line->data(), line->size());
  _exit(1);
}

extern "C" void on_fatal_signal(int /*number*/) { print_and_exit(); }

}  // namespace

CrashHandler::CrashHandler(std::string line) : line_(std::move(line) + '\n') {
  pending = &line_;
  // Each time, so that it runs before the handlers that libraries have added since.
  static_cast<void>(std::atexit(print_and_exit));
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  for (std::size_t i = 0; i < fatal.size(); ++i) sigaction(fatal[i], &action, &before_[i]);
}

CrashHandler::~CrashHandler() {
  for (std::size_t i = 0; i < fatal.size(); ++i) sigaction(fatal[i], &before_[i], nullptr);
  pending = nullptr;
}

}  // namespace exastep::doctor
