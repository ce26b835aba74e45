#include "base/signals.hpp"

#include <array>
#include <atomic>

namespace exastep {
namespace {

std::array<std::atomic<bool>, NSIG> arrived;

extern "C" void note_signal(int number) { arrived[number] = true; }

}  // namespace

CaughtSignal::CaughtSignal(int number) : number_(number) {
  struct sigaction action {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  arrived[number] = false;
  sigaction(number, &action, &before_);
}

CaughtSignal::~CaughtSignal() { sigaction(number_, &before_, nullptr); }

bool CaughtSignal::take() const { return arrived[number_].exchange(false); }

void StopSignals::check() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    if (arrived[number].exchange(false)) throw Interrupted("stopped by signal " + std::to_string(number));
  }
}

}  // namespace exastep
