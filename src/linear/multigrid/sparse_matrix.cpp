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
    std::vector<const float**> pointers{&a.sink};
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
    return stencil_at<Dims, Form::stored>(a, OneLane(), node.data());
  }
};

}  // namespace

double MatrixBlock::diagonal(int node) const {
  return std::accumulate(weights.begin() + starts[node], weights.begin() + starts[node + 1], double{sink[node]});
}

DeviceMatrix upload(Device& device, const MatrixBlock& part) {
  return {{device, part.sink}, {device, part.starts}, {device, part.neighbours}, {device, part.weights}, part.ghosts};
}

MatrixBlock download(const DeviceMatrix& matrix, Index first) {
  return {first,
          matrix.sink.download(),
          matrix.starts.download(),
          matrix.neighbours.download(),
          matrix.weights.download(),
          matrix.ghosts};
}

std::size_t part_of(const Decomposition& parts, Index name) {
  return std::ranges::upper_bound(parts, name, {}, [](const Subdomain& part) { return part.box.hi[0]; }) -
         parts.begin();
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

MatrixBlock matrix_of(const Level& level, const LevelBlock& block) {
  if (const Couplings& a = block.a; a.form == Form::algebraic)
    return {
        0, block.download(a.sink), block.download(a.starts), block.download(a.neighbours), block.download(a.weights),
        {}};
  const Domain& domain = level.domain();
  const Layout dense = Layout::dense(domain.box());
  const HostCouplings couplings(block);
  MatrixBuilder builder(line_of(dense.size));
  for_each_node(dense.box, [&](const Point& at) {
    const Stencil<float> stencil = domain.dims == 2 ? couplings.at<2>(at) : couplings.at<3>(at);
    for (int side = 0; side < 2 * domain.dims; ++side) {
      Point beside = at;
      beside[side / 2] = domain.wrapped(side / 2, at[side / 2] + (side % 2 == 0 ? -1 : 1));
      if (stencil.weight[side] > 0) builder.add_edge(dense.index(beside), stencil.weight[side]);
    }
    builder.end_node(stencil.sink);
  });
  return std::move(builder).finish();
}

}  // namespace exastep::multigrid
