#include "linear/multigrid/algebraic_levels.hpp"

#include "backend/host_device.hpp"
#include "linear/multigrid/aggregation.hpp"

namespace exastep::multigrid {
namespace {

/// As on a grid, summed edges conduct better than a coarser mesh's would.
constexpr float edge_factor = 1 / 1.5F;
/// At the peak of the set-up, for each node of the finest level.
constexpr double host_bytes = 220;
constexpr double device_bytes = 60;

/// The numbers of this rank's blocks.
std::vector<std::size_t> own_parts(const Decomposition& parts, const Communicator& group) {
  std::vector<std::size_t> own;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].owner.rank == group.rank()) own.push_back(part);
  }
  return own;
}

SparseMatrix contract_all(const SparseMatrix& fine, const std::vector<Groups>& groups, const Communicator& group) {
  const std::vector<std::size_t> own = own_parts(fine.parts, group);
  std::vector<Index> sizes(fine.parts.size());
  for (std::size_t i = 0; i < own.size(); ++i) sizes[own[i]] = groups[i].count;
  group.reduce_all(sizes, Reduce::sum);
  SparseMatrix coarse{name_parts(fine.parts, sizes), {}};

  std::vector<std::vector<std::array<Index, 2>>> news(group.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    for (const auto& [other, nodes] : fine.borders(fine.own[i])) {
      for (const int node : nodes) {
        const int number = groups[i].of_node[node];
        news[fine.parts[other].owner.rank].push_back(
            {fine.own[i].name_of(node), number == Groups::none ? number : coarse.parts[own[i]].box.lo[0] + number});
      }
    }
  }
  std::unordered_map<Index, Index> group_of;
  for (const auto& [node, its_group] : group.all_to_all(news)) group_of[node] = its_group;

  for (std::size_t i = 0; i < own.size(); ++i) {
    std::vector<Index> ghost_groups;
    for (const Index ghost : fine.own[i].ghosts) ghost_groups.push_back(group_of.at(ghost));
    coarse.own.push_back(contract(fine.own[i], groups[i], coarse.parts[own[i]].box, ghost_groups, edge_factor));
  }
  return coarse;
}

/// Joins runs of blocks, which keeps all names. Groups cannot cross blocks, so a level that hardly shrank is joined
/// too.
Decomposition merge_parts(const SparseMatrix& matrix, Index fine_nodes, const Workers& workers) {
  const Index parts = std::ssize(matrix.parts);
  Index kept = matrix.nodes() > workers.most_dense_nodes() ? matrix.nodes() / workers.least_block_nodes() : 1;
  if (kept < parts || 3 * matrix.nodes() > 2 * fine_nodes) kept = std::min(kept, parts / 2);
  kept = std::clamp<Index>(kept, 1, parts);
  Decomposition merged;
  for (Index run = 0; run < kept; ++run) {
    merged.push_back(matrix.parts[run * parts / kept]);
    merged.back().box.hi = matrix.parts[(run + 1) * parts / kept - 1].box.hi;
  }
  return merged;
}

SparseMatrix moved_to(const SparseMatrix& scattered, const Decomposition& parts, const Communicator& group) {
  struct Edge {
    Index from;
    Index to;  ///< A node's last edge leads to itself, and carries its sink.
    double weight;
  };
  SparseMatrix merged{parts, {}};
  std::vector<std::vector<Edge>> news(group.size());
  for (const MatrixBlock& part : scattered.own) {
    for (int node = 0; node < part.size(); ++node) {
      const Index name = part.name_of(node);
      std::vector<Edge>& edges = news[parts[merged.part_of(name)].owner.rank];
      part.for_each_edge(node, [&](int other, float weight) { edges.push_back({name, part.name_of(other), weight}); });
      edges.push_back({name, name, part.sink[node]});
    }
  }
  std::vector<Edge> edges = group.all_to_all(news);
  std::ranges::stable_sort(edges, {}, &Edge::from);
  auto edge = edges.begin();
  for (const std::size_t part : own_parts(parts, group)) {
    MatrixBuilder builder(parts[part].box);
    for (; edge != edges.end() && edge->from < parts[part].box.hi[0]; ++edge) {
      edge->to == edge->from ? builder.end_node(edge->weight)
                             : builder.add_edge(edge->to, static_cast<float>(edge->weight));
    }
    merged.own.push_back(std::move(builder).finish());
  }
  return merged;
}

/// A block's arrays hold its nodes, then its ghosts, then what it sends.
std::unique_ptr<Level> make_level(Workers& workers, const SparseMatrix& matrix) {
  struct Border {
    std::size_t part;
    std::size_t other;
    Box sent;
    Index ghosts;  ///< Where the other's nodes begin.
  };
  LevelBlocks blocks;
  TaskList packing;
  std::vector<Border> borders;
  auto own = matrix.own.begin();
  for (const std::size_t number : own_parts(matrix.parts, workers.group())) {
    const MatrixBlock& part = *own++;
    const auto& [box, owner] = matrix.parts[number];
    const Index outbox = box.hi[0] + std::ssize(part.ghosts);
    std::vector<int> sent;
    for (const auto& [other, nodes] : matrix.borders(part)) {
      const auto ghost = std::ranges::lower_bound(part.ghosts, matrix.parts[other].box.lo[0]) - part.ghosts.begin();
      borders.push_back(
          {number, other, shifted(line_of(std::ssize(nodes)), {outbox + std::ssize(sent), 0, 0}), box.hi[0] + ghost});
      sent.insert(sent.end(), nodes.begin(), nodes.end());
    }
    LevelBlock& block = blocks.emplace_back(workers.device(owner.slot), owner.slot, box,
                                            Layout::dense(box.with(0, box.lo[0], outbox + std::ssize(sent))));
    block.a.form = Form::algebraic;
    block.a.sink = block.upload(part.sink);
    block.a.starts = block.upload(part.starts);
    block.a.neighbours = block.upload(part.neighbours);
    block.a.weights = block.upload(part.weights);
    packing.push_back({Pack{block.upload(sent), outbox - part.first, nullptr}, line_of(std::ssize(sent))});
  }

  std::map<std::pair<std::size_t, std::size_t>, Border> all;
  for (const Border& border : workers.group().all_to_all(std::vector(workers.group().size(), borders))) {
    all[{border.part, border.other}] = border;
  }
  std::vector<Transfer> transfers;
  for (const auto& [ends, border] : all) {
    const Index ghosts = all.at({border.other, border.part}).ghosts;
    transfers.push_back(
        {border.part, border.other, border.sent, shifted(line_of(border.sent.cells()), {ghosts, 0, 0})});
  }
  return std::make_unique<Level>(workers, matrix.parts, std::move(blocks), std::move(packing), std::move(transfers));
}

void add_transfers(LevelBlock& block, const Groups& groups, LevelBlock& inlet, Coarsening& coarse) {
  const std::vector<int> indices = block.node_indices();
  const auto& [lo, hi] = block.owned();
  const Pairing each_alone{{lo[0], lo[1], lo[2]}, {hi[0], hi[1], hi[2]}, {}, block.indexing_from_corner()};
  coarse.restrictions.push_back(
      block.task(Restrict{block.a, each_alone, block.rhs, block.correction, nullptr, block.spare}, block.owned()));

  // The inlet keeps the lists, so that they end with the level.
  const Index corner = inlet.indexing_from_corner().origin;
  auto [members, starts] = groups.members();
  for (int& member : members) member = indices[member];
  coarse.collections.push_back(
      {Collect{inlet.upload(starts), inlet.upload(members), block.spare, inlet.scaling + corner, inlet.rhs + corner},
       line_of(groups.count)});

  std::vector<int> group_at(block.layout().size, Groups::none);
  for (std::size_t node = 0; node < indices.size(); ++node) group_at[indices[node]] = groups.of_node[node];
  coarse.prolongations.push_back(
      {Spread{inlet.upload(group_at), inlet.correction + corner, block.correction}, line_of(std::ssize(group_at))});
}

}  // namespace

bool has_room_for_algebraic(Level& finest) {
  const Communicator& group = finest.workers().group();
  std::map<const Device*, double> nodes_on;
  double nodes = 0;
  bool fits = true;
  for (const LevelBlock& block : finest.blocks()) {
    const auto size = static_cast<double>(block.layout().size);
    nodes += size;
    nodes_on[&block.device()] += size;
    fits = fits && size < std::numeric_limits<int>::max() &&
           nodes_on[&block.device()] * device_bytes < static_cast<double>(block.device().free_bytes());
  }
  nodes = group.same_machine().reduced(nodes, Reduce::sum);
  return !group.any(!fits || nodes * host_bytes > static_cast<double>(free_host_bytes()));
}

Coarsening coarsen_matrix(Level& fine, SparseMatrix& matrix) {
  Workers& workers = fine.workers();
  std::vector<Groups> groups;
  groups.reserve(matrix.own.size());
  for (const MatrixBlock& part : matrix.own) groups.push_back(aggregate(part));
  matrix = contract_all(matrix, groups, workers.group());
  const Decomposition scattered = matrix.parts;
  const Decomposition parts = merge_parts(matrix, fine.nodes(), workers);
  const bool gathers = parts.size() < scattered.size();
  if (gathers) matrix = moved_to(matrix, parts, workers.group());

  Coarsening coarse;
  coarse.level = make_level(workers, matrix);
  if (gathers) coarse.gathering = std::make_unique<Gathering>(*coarse.level, scattered);
  coarse.invert_diagonal();
  auto inlet = coarse.inlets().begin();
  auto own = groups.begin();
  for (LevelBlock& block : fine.blocks()) add_transfers(block, *own++, *inlet++, coarse);
  return coarse;
}

}  // namespace exastep::multigrid
