// Pairs nodes, then pairs of those, and so on. A pair's badness bounds how slowly a cycle can converge on it: it is the
// harmonic sum of the two diagonals, over the weight between them.
#include "linear/multigrid/aggregation.hpp"

#include <cmath>
#include <numeric>

namespace exastep::multigrid {
namespace {

constexpr double most_badness = 5;
constexpr double settled_sink_share = 0.6;
constexpr double enough_reduction = 3.5;
constexpr double least_shrinking = 0.6;
constexpr int most_passes = 4;
constexpr int unpaired = -2;

/// The neighbour in the same block that makes the best pair, if that is better than `bound`. `diagonal_of` gives 0 for
/// one that cannot be had.
template <class Diagonal>
std::optional<int> best_partner(const MatrixBlock& part, int node, double diagonal, double bound,
                                Diagonal diagonal_of) {
  std::optional<int> best;
  part.for_each_edge(node, [&](int other, float weight) {
    if (other >= part.size() || diagonal_of(other) == 0) return;
    const double badness = 1 / ((1 / diagonal + 1.0 / diagonal_of(other)) * weight);
    if (badness >= bound) return;
    bound = badness;
    best = other;
  });
  return best;
}

/// A node without a good partner joins a neighbour's group, if that is better than `joining_badness`.
/// `diagonals` become the groups' sums.
Groups pair_up(const MatrixBlock& part, std::vector<float>& diagonals, bool is_first_pass, double joining_badness) {
  Groups groups{std::vector(part.size(), unpaired)};
  std::vector<int>& group = groups.of_node;
  std::vector<float> summed;
  for (int node = 0; node < part.size() && is_first_pass; ++node) {
    if (part.sink[node] >= settled_sink_share * diagonals[node]) group[node] = Groups::none;
  }
  for (int node = 0; node < part.size(); ++node) {
    if (group[node] != unpaired) continue;
    const auto if_free = [&](int other) { return group[other] == unpaired ? diagonals[other] : 0; };
    // The whole group counts, or a poor conductor could tie two good ones together.
    const auto if_taken = [&](int other) { return group[other] >= 0 ? summed[group[other]] : 0; };
    const float own = diagonals[node];
    if (const auto partner = best_partner(part, node, own, most_badness, if_free)) {
      group[node] = group[*partner] = groups.count++;
      summed.push_back(own + diagonals[*partner]);
    } else if (const auto host = best_partner(part, node, own, joining_badness, if_taken)) {
      group[node] = group[*host];
      summed[group[node]] += own;
    } else {
      group[node] = groups.count++;
      summed.push_back(own);
    }
  }
  diagonals = std::move(summed);
  return groups;
}

Groups pair_in_passes(const MatrixBlock& part, double joining_badness) {
  // Later passes sum these, since it is the finest diagonals that smoothing divides by.
  std::vector<float> diagonals(part.size());
  for (int node = 0; node < part.size(); ++node) diagonals[node] = static_cast<float>(part.diagonal(node));
  Groups groups = pair_up(part, diagonals, true, joining_badness);
  const auto grouped = static_cast<double>(part.size() - std::ranges::count(groups.of_node, Groups::none));

  const std::vector<Index> no_ghosts(part.ghosts.size(), Groups::none);
  MatrixBlock contracted;
  Groups last = groups;
  for (int pass = 1; pass < most_passes && grouped < enough_reduction * groups.count; ++pass) {
    contracted = contract(pass == 1 ? part : contracted, last, line_of(last.count), no_ghosts, 1);
    last = pair_up(contracted, diagonals, false, most_badness);
    for (int& group : groups.of_node) group = group == Groups::none ? group : last.of_node[group];
    groups.count = last.count;
  }
  return groups;
}

}  // namespace

std::pair<std::vector<int>, std::vector<Index>> Groups::members() const {
  std::vector<Index> starts(count + 1);
  for (const int group : of_node) {
    if (group != none) ++starts[group];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> nodes(starts.back());
  for (auto node = static_cast<int>(of_node.size()); node-- > 0;) {
    if (of_node[node] != none) nodes[--starts[of_node[node]]] = node;
  }
  return {std::move(nodes), std::move(starts)};
}

MatrixBlock contract(const MatrixBlock& part, const Groups& groups, const Box& names,
                     std::span<const Index> ghost_groups, float edge_factor) {
  const auto [members, starts] = groups.members();
  const auto name_of_group = [&](int node) -> Index {
    if (node >= part.size()) return ghost_groups[node - part.size()];
    return groups.of_node[node] == Groups::none ? Groups::none : names.lo[0] + groups.of_node[node];
  };
  MatrixBuilder builder(names);
  for (int group = 0; group < groups.count; ++group) {
    double sink = 0;
    for (Index member = starts[group]; member < starts[group + 1]; ++member) {
      sink += part.sink[members[member]];
      part.for_each_edge(members[member], [&](int neighbour, float weight) {
        const Index name = name_of_group(neighbour);
        if (name == Groups::none) {
          sink += weight;
        } else {
          builder.add_edge(name, weight * edge_factor);
        }
      });
    }
    builder.end_node(sink);
  }
  return std::move(builder).finish();
}

Groups aggregate(const MatrixBlock& part) {
  Groups groups = pair_in_passes(part, most_badness);
  // Bad groups slow the solve down, but levels must shrink.
  if (groups.count > least_shrinking * part.size()) groups = pair_in_passes(part, HUGE_VAL);
  return groups;
}

}  // namespace exastep::multigrid
