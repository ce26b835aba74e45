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

std::optional<std::string> find_mismatch(DistributedField& spread, DistributedField* whole) {
  const Communicator& group = spread.group();
  std::string mismatch;
  auto own = spread.blocks().begin();
  for (const Subdomain& part : spread.placement().subdomains) {
    const bool is_own = part.owner.rank == group.rank();
    if (!is_own && !group.is_root()) continue;
    for (const Box& box : slab_boxes(part.box)) {
      Patch patch = is_own ? own->read(box) : Patch(box);
      if (!group.is_root()) {
        group.send(patch.values, 0);
        continue;
      }
      if (!is_own) group.receive(patch.values, part.owner.rank);
      if (mismatch.empty()) mismatch = first_difference(patch, whole->blocks().front().read(box), part.owner.rank);
    }
    if (is_own) ++own;
  }
  mismatch = group.broadcast(mismatch);
  return mismatch.empty() ? std::nullopt : std::optional(mismatch);
}

OneDeviceRun::OneDeviceRun(Model& spread, RunSettings settings, Monitor& monitor, double spread_seconds) {
  const Phase phase("verify");
  const Iterations& done = spread.iterations;
  const Communicator& group = spread.field.group();
  const Index resumed_at = done.resumed_at().value_or(0);
  settings.backend = spread.field.placement().backend();
  settings.transport = "auto";
  settings.preferred_transport.reset();
  settings.split.reset();
  if (!settings.devices.empty()) settings.devices = {settings.devices.front()};

  // One device does the work of all, and from the first sweep. The factor leaves room for its cache to hold less.
  constexpr double room = 4;
  const auto devices = static_cast<double>(group.size() * spread.field.placement().devices.size());
  const Index timed_sweeps = std::max<Index>(1, done.done() - resumed_at);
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
    whole_->sweeps.run(resumed_at, monitor);
    const double untimed = whole_->iterations.seconds();
    whole_->sweeps.run(done.done(), monitor);
    seconds = whole_->iterations.seconds() - untimed;
  });
  if (group.any(whole_.has_value())) seconds_ = group.reduced(seconds, Reduce::max);
}

std::optional<std::string> OneDeviceRun::mismatch_with(DistributedField& spread) {
  const Phase phase("verify");
  const Allowance allowance(patience_);  // Rank 0 takes the ranks one after another.
  return find_mismatch(spread, whole_ ? &whole_->field : nullptr);
}

}  // namespace exastep
