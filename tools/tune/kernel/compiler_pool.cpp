#include "tools/tune/kernel/compiler_pool.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tools/tune/kernel/worker_messages.hpp"

namespace exastep::tune {
namespace {

constexpr std::size_t most_kept = 256;

/// The options are the same for all.
std::string key_of(const gpu::Compilation& compilation) {
  return fmt::format("{}\n{}", fmt::join(compilation.kernels, " "), compilation.text);
}

}  // namespace

std::list<CompilerPool::Slot>::iterator CompilerPool::slot_with(const std::string& key) {
  return std::find_if(slots_.begin(), slots_.end(), [&](const Slot& slot) { return slot.key == key; });
}

void CompilerPool::collect(std::list<Slot>::iterator slot) {
  const std::string key = std::exchange(slot->key, "");
  try {
    finished_[key] = {slot->worker.receive(timeout_).get<gpu::Binary>()};
  } catch (const WorkerLost& lost) {
    finished_[key] = {{"the compiler " + lost.cause}, lost.timed_out};
    slots_.erase(slot);
  }
}

void CompilerPool::start(const gpu::Compilation& compilation, bool is_needed) {
  const std::string key = key_of(compilation);
  if (finished_.contains(key) || slot_with(key) != slots_.end()) return;
  auto slot = slot_with("");
  if (slot == slots_.end()) {
    if (slots_.size() >= jobs_ && !is_needed) return;
    // Guesses that did not come true must not hold up what is needed.
    if (slots_.size() >= jobs_) slots_.pop_back();
    slot = slots_.emplace(slots_.end(), command_);
  }
  slot->key = key;
  slot->worker.send({{"task", "compile"}, {"compilation", compilation}});
}

CompilerPool::Outcome CompilerPool::compile(const std::vector<gpu::Compilation>& wanted) {
  if (finished_.size() > most_kept) {
    std::set<std::string> keys;
    for (const gpu::Compilation& compilation : wanted) keys.insert(key_of(compilation));
    std::erase_if(finished_, [&](const auto& each) { return !keys.contains(each.first); });
  }
  for (auto next = slots_.begin(); next != slots_.end();) {
    const auto slot = next++;
    if (!slot->key.empty() && slot->worker.has_answered()) collect(slot);
  }
  for (const gpu::Compilation& compilation : wanted) start(compilation, &compilation == wanted.data());
  const std::string key = key_of(wanted.front());
  if (const auto slot = slot_with(key); slot != slots_.end()) collect(slot);
  return finished_.at(key);
}

}  // namespace exastep::tune
