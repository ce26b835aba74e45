#include "app/run/verification.hpp"

#include <fmt/format.h>

#include "base/phase.hpp"
#include "base/watchdog.hpp"

namespace exastep {
namespace {

std::string first_difference(const Patch& got, const Patch& wanted, int rank) {
  std::string found;
  for_each_node(got.box(), [&](const Point& at) {
    if (got[at] == wanted[at] || !found.empty()) return;
    found = fmt::format("row {}, column {} is {} on rank {}, but {} in a run on one rank", at[1] + 1, at[0], got[at],
                        rank, wanted[at]);
  });
  return found;
}

}  // namespace

std::optional<std::string> find_mismatch(Engine& spread, Engine* whole) {
  const Communicator& group = spread.group();
  std::string mismatch;
  auto own = spread.blocks().begin();
  for (const Part& part : spread.placement().parts) {
    const bool is_own = part.owner.rank == group.rank();
    if (!is_own && !group.is_root()) continue;
    for (const Box& box : slab_boxes(part.box)) {
      Patch patch = is_own ? own->read(Quantity::field, box) : Patch(box);
      if (!group.is_root()) {
        group.send(patch.values, 0);
        continue;
      }
      if (!is_own) group.receive(patch.values, part.owner.rank);
      if (mismatch.empty())
        mismatch = first_difference(patch, whole->blocks().front().read(Quantity::field, box), part.owner.rank);
    }
    if (is_own) ++own;
  }
  mismatch = group.broadcast(mismatch);
  return mismatch.empty() ? std::nullopt : std::optional(mismatch);
}

OneDeviceRun::OneDeviceRun(Model& spread, EngineSettings settings, Monitor& monitor, double spread_seconds) {
  const Phase phase("verify");
  const Engine& done = spread.engine;
  const Communicator& group = done.group();
  const Index resumed_at = done.resumed_at().value_or(0);
  settings.backend = done.placement().backend();
  settings.transport = "auto";
  settings.preferred_transport.reset();
  settings.split.reset();
  if (!settings.devices.empty()) settings.devices = {settings.devices.front()};

  // One device does the work of all, and from the first sweep. The factor leaves room for its cache to hold less.
  constexpr double room = 4;
  const auto devices = static_cast<double>(group.size() * done.placement().devices.size());
  const Index timed_sweeps = std::max<Index>(1, done.sweeps_done() - resumed_at);
  patience_ =
      room * devices * spread_seconds * (1 + static_cast<double>(resumed_at) / static_cast<double>(timed_sweeps));
  const Allowance allowance(patience_);

  double seconds = 0;
  group.on_root([&] {
    try {
      whole_.emplace(Communicator(), spread.problem, settings);
    } catch (const TooLarge&) {
      return;
    }
    whole_->start_jacobi(1, 1);
    whole_->engine.run(resumed_at, monitor);
    const double untimed = whole_->engine.seconds();
    whole_->engine.run(done.sweeps_done(), monitor);
    seconds = whole_->engine.seconds() - untimed;
  });
  if (group.any(whole_.has_value())) seconds_ = group.reduced(seconds, Reduce::max);
}

std::optional<std::string> OneDeviceRun::mismatch_with(Engine& spread) {
  const Phase phase("verify");
  const Allowance allowance(patience_);  // Rank 0 takes the ranks one after another.
  return find_mismatch(spread, whole_ ? &whole_->engine : nullptr);
}

}  // namespace exastep
