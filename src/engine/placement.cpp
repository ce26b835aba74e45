#include "engine/placement.hpp"

#include <fmt/format.h>

#include "backend/backends.hpp"
#include "base/text.hpp"
#include "transport/exchange.hpp"

namespace exastep {
namespace {

/// Keeps every index far from overflow. No machine has the memory for it.
constexpr double max_nodes = 1e15;

std::string choose_backend(const Communicator& group, const std::string& requested) {
  if (requested != "auto") return requested;
  return group.any(cuda_obstacle().has_value()) ? "cpu" : "cuda";
}

/// On a large block, deep halos on a thin axis would cost more memory and work than they save.
int choose_depth(const Device& device, const Domain& domain, const Box& block, const Terms& terms,
                 Precision precision) {
  constexpr Index large_block = Index{1} << 20;
  constexpr Index nodes_per_halo_layer = 32;
  Index depth = device.preferred_depth(terms, precision, block.shape());
  for (int axis = 0; axis < domain.dims && block.cells() > large_block; ++axis) {
    const bool has_halo = domain.periodic[axis] || block.extent(axis) < domain.points[axis];
    if (has_halo) depth = std::clamp<Index>(block.extent(axis) / nodes_per_halo_layer, 1, depth);
  }
  return static_cast<int>(depth);
}

[[noreturn]] void refuse_size(double needed, const std::string& shortage, Precision precision) {
  throw TooLarge(fmt::format("the grid needs {} of memory{}; use fewer points{} or more machines", bytes_text(needed),
                             shortage, precision == Precision::f64 ? ", --precision f32" : ""));
}

}  // namespace

Placement place(const Communicator& group, const Domain& domain, const Equations& equations,
                const EngineSettings& settings) {
  const Precision precision = settings.precision;
  double nodes = 1;
  for (const Index points : domain.points) nodes *= static_cast<double>(points);
  if (nodes > max_nodes) refuse_size(2 * nodes * bytes_of(precision), " or more", precision);

  Placement placed;
  placed.backend = choose_backend(group, settings.backend);
  placed.transport = choose_transport(settings.transport, placed.backend == "cuda");
  placed.split = settings.split.value_or(choose_split(domain, group.size()));
  placed.parts = decompose(domain, placed.split, group.size());
  std::vector<Box> own;
  for (const Part& part : placed.parts) {
    if (part.rank == group.rank()) own.push_back(part.box);
  }

  // A rank with no nodes opens a device too, and so can report on it.
  const Communicator machine = group.same_machine();
  std::unique_ptr<Device> device;
  double free = 0;
  group.agree([&] {
    device = make_device(placed.backend, machine.rank());
    placed.gpu = device->gpu();
    free = static_cast<double>(device->free_bytes());
  });
  // The last part is the largest, and the same on every rank.
  placed.depth =
      settings.depth.value_or(choose_depth(*device, domain, placed.parts.back().box, equations.terms, precision));

  double needed = 0;
  for (const Box& box : own) needed += Block::bytes_needed(domain, box, placed.depth, precision, equations);
  if (!placed.gpu) needed = machine.reduced(needed, Reduce::sum);
  const char* where = placed.gpu ? "GPU" : "machine";
  if (group.any(needed > free)) {
    const double least_free = group.reduced(free, Reduce::min);
    refuse_size(group.reduced(needed, Reduce::max),
                fmt::format(" on one {}, which has {} free", where, bytes_text(least_free)), precision);
  }

  // Ranks that share a GPU, or a limit on the address space, show only now.
  bool ran_out = false;
  group.agree([&] {
    try {
      for (const Box& box : own) {
        if (!device) device = make_device(placed.backend, machine.rank());
        placed.blocks.emplace_back(std::exchange(device, nullptr), domain, box, placed.depth, precision, equations);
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
