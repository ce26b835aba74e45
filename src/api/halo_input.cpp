#include "api/halo_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "base/error.hpp"

namespace exastep {
namespace {

constexpr Index most_depth = 1024;
constexpr Index most_fields = 1024;
constexpr int most_element_bytes = 1 << 16;

void require(bool holds, const std::string& rule, const char* user = "HaloExchange") {
  if (!holds) throw InputError(fmt::format("{}: {}", user, rule));
}

std::string text_of(const Box& box) {
  return fmt::format("({}) to ({})", fmt::join(box.lo, ", "), fmt::join(box.hi, ", "));
}

bool holds(const Box& outer, const Box& inner) { return subtract(inner, outer).empty(); }

Domain checked_domain(const HaloGrid& grid) {
  require(grid.dims == 2 || grid.dims == 3, "dims must be 2 or 3");
  for (const Index points : grid.points) require(points >= 1, "points must be 1 or more along each axis");
  const Domain domain{grid.dims, grid.points, grid.periodic};
  require(domain.nodes() <= Domain::most_nodes,
          fmt::format("the grid may have at most {:g} nodes", Domain::most_nodes));
  require(grid.dims == 3 || (grid.points[2] == 1 && !grid.periodic[2]), "in 2D, z has 1 point and is not periodic");
  require(grid.depth >= 1 && grid.depth <= most_depth, fmt::format("depth must be from 1 to {}", most_depth));
  require(!grid.element_bytes.empty() && std::ssize(grid.element_bytes) <= most_fields,
          fmt::format("element_bytes must list from 1 to {} fields", most_fields));
  for (const int bytes : grid.element_bytes) {
    require(bytes >= 1 && bytes <= most_element_bytes,
            fmt::format("an element must have from 1 to {} bytes", most_element_bytes));
  }
  return domain;
}

}  // namespace

Layout layout_of(const HaloBlock& block) {
  const Box stored = box_of(block.stored);
  const Index row = block.row_stride == 0 ? stored.extent(0) : block.row_stride;
  return Layout::strided(stored, row, block.plane_stride == 0 ? row * stored.extent(1) : block.plane_stride);
}

void check_storage(const HaloBlock& block, const Box& needed, const std::string& name, const char* user) {
  if (needed.empty()) return;
  const Layout layout = layout_of(block);
  require(holds(layout.box, needed),
          fmt::format("{} stores {}, but {}it needs {}", name, text_of(layout.box),
                      needed == box_of(block.owned) ? "" : "with its halo ", text_of(needed)),
          user);
  require(layout.stride[1] >= layout.box.extent(0) && layout.stride[2] >= layout.stride[1] * layout.box.extent(1),
          fmt::format("the strides of {} are shorter than its stored rows or planes", name), user);
}

Decomposition gather_parts(const Communicator& group, const Domain& domain, const std::vector<Box>& boxes,
                           const char* user) {
  const int rank = group.rank();
  std::vector<Subdomain> own;
  group.agree([&] {
    for (int slot = 0; slot < std::ssize(boxes); ++slot) {
      if (boxes[slot].empty()) continue;
      require(holds(domain.box(), boxes[slot]),
              fmt::format("block {} of rank {} owns {}, which leaves the grid", slot, rank, text_of(boxes[slot])),
              user);
      own.push_back({boxes[slot], {rank, slot}});
    }
  });
  Decomposition parts;
  for (const std::string& bytes :
       group.gather_all({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Subdomain)})) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Subdomain)) {
      std::memcpy(static_cast<void*>(&parts.emplace_back()), &bytes[at], sizeof(Subdomain));
    }
  }
  group.agree([&] {
    Index nodes = 0;
    for (const Subdomain& part : parts) {
      nodes += part.box.cells();
      if (part.owner.rank != rank) continue;
      for (const Subdomain& other : parts) {
        if (&other == &part || intersect(part.box, other.box).empty()) continue;
        require(false,
                fmt::format("block {} of rank {} and block {} of rank {} both own {}", part.owner.slot, rank,
                            other.owner.slot, other.owner.rank, text_of(intersect(part.box, other.box))),
                user);
      }
    }
    require(nodes >= domain.box().cells(),
            fmt::format("the blocks own {} of the grid's {} nodes", nodes, domain.box().cells()), user);
  });
  return parts;
}

HaloSpec gather_spec(const Communicator& group, const HaloGrid& grid, const std::vector<HaloBlock>& blocks) {
  const auto on_gpu = [](const HaloBlock& block) { return block.gpu >= 0; };
  const std::string own_grid =
      fmt::format("{} {} {} {} {}", grid.dims, grid.points, grid.periodic, grid.depth, grid.element_bytes);
  const std::string first_grid = group.broadcast(own_grid);
  const bool any_gpu = group.any(std::any_of(blocks.begin(), blocks.end(), on_gpu));

  HaloSpec spec;
  group.agree([&] {
    spec = {checked_domain(grid), {}, grid.depth, grid.element_bytes};
    require(own_grid == first_grid, fmt::format("the grid of rank {} differs from that of rank 0", group.rank()));
    require(!blocks.empty(), "each rank needs a block, which may own no nodes");
    require(!any_gpu || std::all_of(blocks.begin(), blocks.end(), on_gpu), "all blocks must be on GPUs, or none");
  });
  std::vector<Box> boxes(blocks.size());
  std::ranges::transform(blocks, boxes.begin(), [](const HaloBlock& block) { return box_of(block.owned); });
  spec.parts = gather_parts(group, spec.domain, boxes, "HaloExchange");
  group.agree([&] {
    for (std::size_t i = 0; i < blocks.size(); ++i)
      check_storage(blocks[i], spec.domain.reach(boxes[i], spec.depth),
                    fmt::format("block {} of rank {}", i, group.rank()), "HaloExchange");
  });
  return spec;
}

}  // namespace exastep
