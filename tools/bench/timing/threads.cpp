#include <fmt/format.h>

#include <thread>
#include <vector>

#include "base/error.hpp"
#include "tools/bench/timing/trial.hpp"

namespace exastep::bench {

void on_threads(int count, const std::function<void(int)>& work) {
  if (count == 1) {
    work(0);
    return;
  }
  const auto work_or_exit = [&](int thread) {
    try {
      work(thread);
    } catch (const std::exception& error) {
      fmt::print(stderr, "exastep: thread {}: {}\n", thread, error.what());
      std::_Exit(static_cast<int>(Status::failure));
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < count; ++thread) others.emplace_back(work_or_exit, thread);
  work_or_exit(0);
}

}  // namespace exastep::bench
