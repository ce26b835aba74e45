#include "field/placement.hpp"

#include <fmt/format.h>

#include <map>

#include <cmath>

#include "base/text.hpp"
#include "field/devices.hpp"
#include "linear/cg/preconditioned_solver.hpp"
#include "app/run/tuned.hpp"

namespace exastep {
namespace {

/// On a large block, deep halos on a thin axis would cost more memory and work than they save.
int choose_depth(const Device& device, const Domain& domain, const Box& block, const Terms& terms,
                 Precision precision) {
  constexpr Index large_block = Index{1} << 20;
  constexpr Index nodes_per_halo_layer = 32;
  Index depth = device.preferred_depth(terms, precision, block.shape());
  for (int axis = 0; axis < domain.dims && block.cells() > large_block; ++axis) {
    const bool has_halo = domain.periodic[axis] || block.extent(axis) < domain.points[axis];
    if (has_halo) depth = std::clamp<Index>(block.extent(axis) / nodes_per_halo_layer / terms.radius, 1, depth);
  }
  return static_cast<int>(depth);
}

[[noreturn]] void refuse_size(double needed, const std::string& shortage, Precision precision) {
  throw TooLarge(fmt::format("the grid needs {} of memory{}; use fewer points{} or more machines", bytes_text(needed),
                             shortage, precision == Precision::f64 ? ", --precision f32" : ""));
}

}  // namespace

bool has_room_for_levels(const Communicator& group, const Placement& placement, const Terms& terms) {
  std::map<const Device*, double> needs;
  for (const Block& block : placement.blocks)
    needs[&block.device()] += multigrid::Solver::bytes_per_node(terms) * static_cast<double>(block.owned().cells());
  const Device* first = placement.devices.front().get();
  if (!first->gpu()) needs[first] = group.same_machine().reduced(needs[first], Reduce::sum);
  return !group.any(std::ranges::any_of(
      needs, [](const auto& need) { return need.second > static_cast<double>(need.first->free_bytes()); }));
}

Placement place(const Communicator& group, const Domain& domain, const Equations& equations, EngineSettings settings) {
  const Precision precision = settings.precision;
  if (domain.nodes() > Domain::most_nodes) refuse_size(2 * domain.nodes() * bytes_of(precision), " or more", precision);

  Placement placed;
  placed.devices = open_devices(group, settings);
  const Site site(group, placed.devices);
  if (settings.use_tuned) {
    placed.is_tuned = apply_tuned_choice(group, placed.devices, domain, equations.terms, settings, placed.notes);
  }
  if (settings.multigrid) {
    if (settings.depth > 1)
      placed.notes.emplace_back("--depth is not used: it is for Jacobi sweeps and explicit steps");
    settings.depth = 1;
  }
  placed.transport = choose_transport(settings.transport, settings.preferred_transport, site);
  placed.notes.insert(placed.notes.end(), placed.transport.notes.begin(), placed.transport.notes.end());
  placed.split = settings.split.value_or(choose_split(domain, Index{group.size()} * site.slots()));
  placed.parts = decompose(domain, placed.split, group.size(), site.slots());
  // The last part is the largest, and the same on every rank.
  placed.depth = settings.depth.value_or(
      choose_depth(*placed.devices.front(), domain, placed.parts.back().box, equations.terms, precision));
  placed.halo = Index{placed.depth} * equations.terms.radius;
  if (settings.tile) placed.shape = {placed.depth, *settings.tile};
  std::vector<Part> own;
  std::copy_if(placed.parts.begin(), placed.parts.end(), std::back_inserter(own),
               [&](const Part& part) { return part.owner.rank == group.rank(); });

  std::vector<double> needs(site.slots());
  for (const Part& part : own) {
    needs[part.owner.slot] += Block::bytes_needed(domain, part.box, placed.depth, precision, equations);
    if (!settings.multigrid) continue;
    needs[part.owner.slot] +=
        multigrid::Solver::bytes_per_node(equations.terms) * static_cast<double>(part.box.cells());
  }
  double needed = *std::max_element(needs.begin(), needs.end());
  if (!site.on_gpu) needed = group.same_machine().reduced(needed, Reduce::sum);
  double free = HUGE_VAL;
  group.agree([&] {
    for (const Device* device : site.devices) free = std::min(free, static_cast<double>(device->free_bytes()));
  });
  const char* where = site.on_gpu ? "GPU" : "machine";
  if (group.any(needed > free)) {
    const double least_free = group.reduced(free, Reduce::min);
    refuse_size(group.reduced(needed, Reduce::max),
                fmt::format(" on one {}, which has {} free", where, bytes_text(least_free)), precision);
  }

  // Ranks that share a GPU, or a limit on the address space, show only now.
  bool ran_out = false;
  group.agree([&] {
    try {
      for (const Part& part : own) {
        placed.blocks.emplace_back(*site.devices[part.owner.slot], domain, part.box, placed.depth, precision,
                                   equations);
      }
    } catch (const std::bad_alloc&) {
      ran_out = true;
    }
  });
  if (group.any(ran_out)) {
    refuse_size(group.reduced(needed, Reduce::max), fmt::format(" on one {}, which could not be allocated", where),
                precision);
  }
  return placed;
}

}  // namespace exastep
