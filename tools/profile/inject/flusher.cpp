#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "tools/profile/inject/spool.hpp"

namespace exastep::profile::trace {
namespace {

constexpr std::int64_t period_ns = 250'000'000;
constexpr int patience_ms = 2000;

std::atomic<Drain> the_drain{nullptr};
std::atomic<bool> closed{false};
std::mutex saving;
sem_t dying;
pid_t owner = 0;

void save(bool last) {
  const std::scoped_lock lock(saving);
  if (const Drain drain = the_drain; drain != nullptr && !closed) drain(last);
  if (last && !closed) spool(EntryType::closed, {.start = now_ns()});
  flush_spool();
  if (last) closed = true;
}

void* flush_regularly(void* /*nothing*/) {
  while (!closed) {
    const std::int64_t next = now_ns() + period_ns;
    const timespec limit{next / 1'000'000'000, next % 1'000'000'000};
    save(sem_timedwait(&dying, &limit) == 0);
  }
  return nullptr;
}

/// The stricken thread may hold any lock, so another does the work, and this one gives up on it after a while.
void on_fatal_signal(int number) {
  // A handler that the program set later may call the one that it replaced, and mean to live on.
  struct sigaction current {};
  sigaction(number, nullptr, &current);
  if (current.sa_handler != on_fatal_signal && (number == SIGTERM || number == SIGINT || number == SIGHUP)) return;
  if (getpid() == owner) {
    sem_post(&dying);
    const timespec millisecond{0, 1'000'000};
    for (int waited = 0; waited < patience_ms && !closed; ++waited) nanosleep(&millisecond, nullptr);
  }
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

void start() {
  owner = getpid();
  sem_init(&dying, 0, 0);
  // The new thread inherits the mask, and so never takes a signal that is meant for the program.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, flush_regularly, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return;
  pthread_detach(thread);

  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT, SIGHUP}) {
    struct sigaction action {};
    // A program that handles a signal may well survive it.
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_fatal_signal;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

void start_flusher(Drain drain) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  static std::atomic<bool> registered{false};
  if (drain != nullptr) the_drain = drain;
  // Handlers run in reverse order, so one that is registered after CUPTI has started runs before CUPTI's own.
  if (registered.exchange(true) && drain == nullptr) return;
  static_cast<void>(std::atexit([] {
    if (spool_is_open()) save(true);
  }));
}

}  // namespace exastep::profile::trace
