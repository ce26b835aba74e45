#include "mpi/teardown.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/watchdog.hpp"

namespace exastep {
namespace {

std::mutex guard;
std::vector<std::function<void()>> put_off;

}  // namespace

void tear_down_together(const std::function<void()>& release) {
  if (failing()) {
    const std::scoped_lock lock(guard);
    put_off.push_back(release);
  } else {
    const Waiting waiting("the transport's end");
    release();
  }
}

void finish_teardowns() {
  const Waiting waiting("the transport's end");
  const std::scoped_lock lock(guard);
  for (const auto& release : std::exchange(put_off, {})) release();
}

}  // namespace exastep
