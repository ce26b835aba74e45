#include "linear/multigrid/sparse_matrix.hpp"

#include <numeric>

#include "grid/halo_plan.hpp"

namespace exastep::multigrid {
namespace {

/// A block's couplings, with their arrays on the host.
struct HostCouplings {
  Couplings a;
  std::list<std::vector<float>> arrays;

  explicit HostCouplings(const LevelBlock& block) : a(block.a) {
    std::vector<const float**> pointers{&a.sink, &a.resistance};
    for (int axis = 0; axis < 3; ++axis) {
      pointers.insert(pointers.end(), {&a.face[axis], &a.axes[axis].face, &a.axes[axis].share, &a.axes[axis].sink});
    }
    for (const float** pointer : pointers) {
      if (*pointer != nullptr) *pointer = arrays.emplace_back(block.download(*pointer)).data();
    }
  }

  template <int Dims>
  [[nodiscard]] Stencil<float> at(const Point& node) const {
    if (a.form == Form::separable) return stencil_at<Dims, Form::separable>(a, OneLane(), node.data());
    if (a.form == Form::nodal) return stencil_at<Dims, Form::nodal>(a, OneLane(), node.data());
    return stencil_at<Dims, Form::stored>(a, OneLane(), node.data());
  }
};

MatrixBlock read_part(const Level& level, const Decomposition& names, std::size_t number, const LevelBlock& block) {
  const Decomposition& parts = level.parts();
  const int dims = level.domain().dims;
  std::vector<Transfer> halo = plan_halos(level.domain(), parts, 1, parts[number].owner);
  std::erase_if(halo, [&](const Transfer& transfer) { return transfer.to_part != number; });
  const Layout dense = Layout::dense(block.owned());
  const auto name_of = [&](Point at) {
    if (dense.box.contains(at)) return names[number].box.lo[0] + dense.index(at);
    const Transfer& way = *std::ranges::find_if(halo, [&](const Transfer& one) { return one.to.contains(at); });
    for (int axis = 0; axis < dims; ++axis) at[axis] += way.from.lo[axis] - way.to.lo[axis];
    return names[way.from_part].box.lo[0] + Layout::dense(parts[way.from_part].box).index(at);
  };

  const HostCouplings couplings(block);
  MatrixBuilder builder(names[number].box);
  for_each_node(block.owned(), [&](const Point& at) {
    const Stencil<float> stencil = dims == 2 ? couplings.at<2>(at) : couplings.at<3>(at);
    for (int side = 0; side < 2 * dims; ++side) {
      Point beside = at;
      beside[side / 2] += side % 2 == 0 ? -1 : 1;
      if (stencil.weight[side] > 0) builder.add_edge(name_of(beside), stencil.weight[side]);
    }
    builder.end_node(stencil.sink);
  });
  return std::move(builder).finish();
}

}  // namespace

double MatrixBlock::diagonal(int node) const {
  return std::accumulate(weights.begin() + starts[node], weights.begin() + starts[node + 1], double{sink[node]});
}

std::size_t SparseMatrix::part_of(Index name) const {
  return std::ranges::upper_bound(parts, name, {}, [](const Subdomain& part) { return part.box.hi[0]; }) -
         parts.begin();
}

std::map<std::size_t, std::vector<int>> SparseMatrix::borders(const MatrixBlock& part) const {
  std::map<std::size_t, std::vector<int>> found;
  for (int node = 0; node < part.size(); ++node) {
    part.for_each_edge(node, [&](int neighbour, float /*weight*/) {
      if (neighbour < part.size()) return;
      std::vector<int>& nodes = found[part_of(part.name_of(neighbour))];
      if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
    });
  }
  return found;
}

Decomposition name_parts(Decomposition owners, const std::vector<Index>& sizes) {
  Index first = 0;
  for (std::size_t part = 0; part < owners.size(); ++part) {
    owners[part].box = shifted(line_of(sizes[part]), {first, 0, 0});
    first += sizes[part];
  }
  return owners;
}

MatrixBuilder::MatrixBuilder(const Box& names) : size_(names.extent(0)), last_edge_to_(size_, -1) {
  part_.first = names.lo[0];
  part_.sink.reserve(size_);
  part_.starts.reserve(size_ + 1);
}

void MatrixBuilder::add_edge(Index name, float weight) {
  Index node = name - part_.first;
  if (node == part_.size() && node < size_) return;  // To itself.
  if (node < 0 || node >= size_) {
    const auto [entry, is_new] = ghost_numbers_.try_emplace(name, static_cast<int>(last_edge_to_.size()));
    if (is_new) last_edge_to_.push_back(-1);
    node = entry->second;
  }
  Index& edge = last_edge_to_[node];
  if (edge >= part_.starts.back()) {
    part_.weights[edge] += weight;
    return;
  }
  edge = std::ssize(part_.weights);
  part_.neighbours.push_back(static_cast<int>(node));
  part_.weights.push_back(weight);
}

void MatrixBuilder::end_node(double sink) {
  part_.sink.push_back(static_cast<float>(sink));
  part_.starts.push_back(std::ssize(part_.weights));
}

MatrixBlock MatrixBuilder::finish() && {
  std::vector<int> renumbered(ghost_numbers_.size());
  for (const auto& [name, number] : std::map(ghost_numbers_.begin(), ghost_numbers_.end())) {
    renumbered[number - size_] = static_cast<int>(size_ + std::ssize(part_.ghosts));
    part_.ghosts.push_back(name);
  }
  for (int& neighbour : part_.neighbours) {
    if (neighbour >= size_) neighbour = renumbered[neighbour - size_];
  }
  return std::move(part_);
}

SparseMatrix matrix_of(Level& level) {
  std::vector<Index> sizes;
  for (const Subdomain& part : level.parts()) sizes.push_back(part.box.cells());
  SparseMatrix matrix{name_parts(level.parts(), sizes), {}};
  auto block = level.blocks().begin();
  for (std::size_t part = 0; part < sizes.size(); ++part) {
    if (matrix.parts[part].owner.rank != level.workers().group().rank()) continue;
    matrix.own.push_back(read_part(level, matrix.parts, part, *block++));
  }
  return matrix;
}

}  // namespace exastep::multigrid
