#include "analysis/morphology.hpp"

#include <omp.h>

#include <numeric>
#include <set>

#include "base/phase.hpp"
#include "base/threads.hpp"

namespace exastep {
namespace {

using PhaseByte = std::uint8_t;

/// With more phases than these, one look at each face costs less than a pass for each pair.
constexpr std::size_t few_phases = 6;

// By value: GCC makes no vectors of a choice between references.
PhaseByte lower(PhaseByte one, PhaseByte other) { return one < other ? one : other; }
PhaseByte higher(PhaseByte one, PhaseByte other) { return one < other ? other : one; }

/// Of the x below `count` at which `holds(x)`. The sums are bytes, so that a vector has as many of them as of voxels.
template <class Holds>
[[gnu::always_inline]] inline Index count_where(Index count, Holds holds) {
  constexpr Index most = 224;
  Index total = 0;
  for (Index first = 0; first < count; first += most) {
    std::uint8_t sum = 0;
    for (Index x = first; x < std::min(count, first + most); ++x) sum += holds(x);
    total += sum;
  }
  return total;
}

/// Counts a row's voxels, and the faces and edges that they share with those above them. It has no other phases than
/// `present`, which rise.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
void count_row(const PhaseByte* row, const Point& at, Index count, const Layout& layout,
               std::span<const PhaseByte> present, Morphology::Counts& counts) {
  using Counts = Morphology::Counts;
  Index* all = counts.all.data();
  // How many of the row's voxels have a neighbour along each axis.
  Point paired{std::min(count, layout.box.hi[0] - 1 - at[0])};
  for (const int axis : {1, 2}) paired[axis] = at[axis] + 1 < layout.box.hi[axis] ? count : 0;

  const bool are_few = present.size() <= few_phases;
  for (Index x = 0; x < count && !are_few; ++x) {
    ++all[Counts::voxels(row[x])];
    for (int axis = 0; axis < 3; ++axis) {
      if (x < paired[axis]) ++all[counts.faces(axis, row[x], row[x + layout.stride[axis]])];
    }
  }
  for (std::size_t i = 0; i < present.size() && are_few; ++i) {
    const PhaseByte phase = present[i];
    all[Counts::voxels(phase)] += count_where(count, [=](Index x) { return row[x] == phase; });
    for (const PhaseByte other : present.first(i)) {
      for (int axis = 0; axis < 3; ++axis) {
        all[counts.faces(axis, phase, other)] += count_where(paired[axis], [=, step = layout.stride[axis]](Index x) {
          return (lower(row[x], row[x + step]) == other) & (higher(row[x], row[x + step]) == phase);
        });
      }
    }
  }
  for (int along = 0; along < 3 && present.size() > 2; ++along) {
    const int one = (along + 1) % 3;
    const int other = (along + 2) % 3;
    const auto has_three = [row, step = layout.stride[one], across = layout.stride[other]](Index x) {
      const PhaseByte low = lower(row[x], row[x + step]);
      const PhaseByte high = higher(row[x], row[x + step]);
      const PhaseByte other_low = lower(row[x + across], row[x + step + across]);
      const PhaseByte other_high = higher(row[x + across], row[x + step + across]);
      const auto is_third = [least = lower(low, other_low), greatest = higher(high, other_high)](PhaseByte phase) {
        return (phase != least) & (phase != greatest);
      };
      return is_third(higher(low, other_low)) | is_third(lower(high, other_high));
    };
    all[Counts::triple_edges(along)] += count_where(std::min(paired[one], paired[other]), has_three);
  }
}

PhaseByte phase_of(const Field& phases, double value) {
  return std::ranges::lower_bound(phases.levels(), value) - phases.levels().begin();
}

/// Adds to `met` the values that the box has. `to` is the place of the box's first node.
void read_phases(const Field& phases, const Box& box, PhaseByte* to, const Point& stride, std::set<double>& met) {
  const std::vector<double>& levels = phases.levels();
  ArrayView view{reinterpret_cast<std::byte*>(to), {NumberFormat::Kind::unsigned_whole, 1}, stride};
  view.data = view.at({-box.lo[0], -box.lo[1], -box.lo[2]});
  if (phases.classifier()) {
    std::vector<PhaseByte> numbers(levels.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const double value : phases.classifier()(box, numbers, view)) met.insert(value);
    return;
  }
  met.insert(levels.begin(), levels.end());
  for (const Box& part : slab_boxes(box)) {
    const Patch values = phases.sample(part);
    for_each_node(part, [&](const Point& at) { *view.at(at) = std::byte{phase_of(phases, values[at])}; });
  }
}

/// Large enough to keep all threads busy, and to read few voxels twice.
std::vector<Box> pieces_of(const Box& box) {
  constexpr Index most_voxels = Index{1} << 23;
  Point largest{std::min<Index>(box.extent(0), 1 << 14), 0, std::min<Index>(box.extent(2), 32)};
  largest[1] = std::min(box.extent(1), most_voxels / (largest[0] * largest[2]));
  largest[2] = most_voxels / (largest[0] * largest[1]);
  return chunks(box, largest);
}

}  // namespace

Morphology::Morphology(const Communicator& group, const Grid& grid, const Field& phases, const std::vector<Box>& boxes)
    : grid_(grid), counts_{phases.levels().size()} {
  const Phase phase("morphology");
  std::vector<Counts> of_threads(omp_get_max_threads(), counts_);
  std::unique_ptr<PhaseByte[]> buffer;
  Index room = 0;
  const auto count_piece = [&](const Box& piece) {
    const Layout layout = Layout::dense({piece.lo, grid.domain.reach(piece, 1).hi});
    // Left unwritten, so that the threads share the cost of its first use.
    if (room < layout.size) buffer = std::make_unique_for_overwrite<PhaseByte[]>(layout.size);
    room = std::max(room, layout.size);
    std::set<double> met;
    for (const Image& image : grid.domain.images(layout.box))
      read_phases(phases, image.original, &buffer[layout.index(image.box.lo)], layout.stride, met);
    std::vector<PhaseByte> present;
    present.reserve(met.size());
    for (const double value : met) present.push_back(phase_of(phases, value));
    const std::vector<Box> slabs = slabs_of(piece, Index{1} << 16);
    in_parallel(std::ssize(slabs), [&](Index slab) {
      Counts& own = of_threads[omp_get_thread_num()];
      for_each_row(slabs[slab], [&](const Point& at) {
        count_row(&buffer[layout.index(at)], at, slabs[slab].extent(0), layout, present, own);
      });
    });
  };
  group.agree([&] {
    for (const Box& box : boxes) {
      for (const Box& piece : pieces_of(box)) count_piece(piece);
    }
  });
  for (const Counts& own : of_threads) std::ranges::transform(own.all, counts_.all, counts_.all.begin(), std::plus());
  group.reduce_all(counts_.all, Reduce::sum);
}

double Morphology::volume_fraction(std::size_t phase) const {
  return static_cast<double>(counts_.all[Counts::voxels(phase)]) / grid_.domain.nodes();
}

double Morphology::area(std::size_t phase, std::size_t other) const {
  double area = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Index faces = counts_.all[counts_.faces(axis, phase, other)] + counts_.all[counts_.faces(axis, other, phase)];
    area += static_cast<double>(faces) * grid_.cell_volume() / grid_.spacing(axis);
  }
  return area;
}

double Morphology::triple_length() const {
  double length = 0;
  for (int along = 0; along < 3; ++along)
    length += static_cast<double>(counts_.all[Counts::triple_edges(along)]) * grid_.spacing(along);
  return length;
}

double Morphology::triple_edge_fraction() const {
  const Domain& domain = grid_.domain;
  const auto gaps = [&](int axis) { return domain.points[axis] - (domain.periodic[axis] ? 0 : 1); };
  Index triple = 0;
  Index edges = 0;
  for (int along = 0; along < 3; ++along) {
    triple += counts_.all[Counts::triple_edges(along)];
    edges += domain.points[along] * gaps((along + 1) % 3) * gaps((along + 2) % 3);
  }
  return edges == 0 ? 0 : static_cast<double>(triple) / static_cast<double>(edges);
}

}  // namespace exastep
