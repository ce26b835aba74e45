#include "tools/bench/timing/queued_trial.hpp"

namespace exastep::bench {

QueuedTrial::QueuedTrial(Queue& queue, Buffers buffers, Index repeats,
                         std::function<void(const Buffers&, Index)> queue_work)
    : queue_(queue), buffers_(std::move(buffers)), repeats_(repeats), queue_work_(std::move(queue_work)) {}

void QueuedTrial::prime() {
  buffers_.from.fill(0, buffers_.sent);
  if (buffers_.expected) buffers_.to.fill(0, buffers_.expected->spoiled());
}

void QueuedTrial::run(Index warmup, std::span<double> seconds) {
  for (Index i = -warmup; i < std::ssize(seconds) && is_timed; ++i) {
    start_->record();
    queue_work_(buffers_, repeats_);
    end_->record();
    end_->wait();
    if (i >= 0) seconds[i] = end_->seconds_since(*start_) / static_cast<double>(repeats_);
  }
}

void QueuedTrial::run_once() {
  if (is_timed) queue_work_(buffers_, 1);
  queue_.wait();
}

std::unique_ptr<Trial> make_copy_trial(Device* from, Device* to, Index bytes) {
  Device& driver = from != nullptr ? *from : *to;
  if (from != nullptr && to != nullptr) from->open_path_to(*to);
  const auto buffer_on = [&](Device* gpu) {
    return gpu != nullptr ? Buffer(gpu, bytes) : Buffer(nullptr, driver.allocate_staging(bytes));
  };
  Queue& queue = driver.queue(Lane::main);
  const Pattern pattern = Pattern::noise(int8_type, 0, 0, bytes);
  auto trial = std::make_unique<QueuedTrial>(
      queue, QueuedTrial::Buffers{buffer_on(from), buffer_on(to), pattern, pattern},
      std::max<Index>(4, repeats_for(bytes, 64)), [&queue, bytes](const QueuedTrial::Buffers& buffers, Index repeats) {
        for (Index i = 0; i < repeats; ++i) queue.copy_bytes(buffers.to.at(0), buffers.from.at(0), bytes);
      });
  trial->bytes = static_cast<double>(bytes);
  return trial;
}

}  // namespace exastep::bench
