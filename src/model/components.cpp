#include "model/components.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "base/phase.hpp"

namespace exastep {
namespace {

/// Union-find. The root of a set is its least member.
class Sets {
 public:
  explicit Sets(std::size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  Index root_of(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void unite(Index one, Index other) {
    const Index first = root_of(one);
    const Index second = root_of(other);
    parents_[std::max(first, second)] = std::min(first, second);
  }

 private:
  std::vector<Index> parents_;
};

Index row_of(const Box& box, const Point& at) { return at[1] - box.lo[1] + (at[2] - box.lo[2]) * box.extent(1); }

unsigned sides_reached(const Domain& domain, const Box& box) {
  unsigned sides = 0;
  for (int side = 0; side < max_sides; ++side) {
    if (domain.is_boundary(side) && box.spans(side / 2, domain.boundary_position(side))) sides |= 1U << side;
  }
  return sides;
}

/// Every rank gets the items of all, in the order of the ranks.
template <class Item>
std::vector<Item> gathered(const Communicator& group, const std::vector<Item>& own) {
  static_assert(std::is_trivially_copyable_v<Item>);
  const auto* bytes = reinterpret_cast<const char*>(own.data());
  std::vector<Item> all;
  for (const std::string& text : group.gather_all({bytes, bytes + own.size() * sizeof(Item)})) {
    const std::size_t before = all.size();
    all.resize(before + text.size() / sizeof(Item));
    std::copy(text.begin(), text.end(), reinterpret_cast<char*>(all.data() + before));
  }
  return all;
}

template <class Item>
void sort_uniquely(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// The nodes of `low` whose next along an axis lie in `high`, and those next ones. Both are empty if there are none.
std::pair<Box, Box> faces_between(const Domain& domain, const Box& low, const Box& high, int axis) {
  const Index next = domain.periodic[axis] ? low.hi[axis] % domain.points[axis] : low.hi[axis];
  if (next != high.lo[axis]) return {};
  const Box beyond = intersect(low.with(axis, next, next + 1), high);
  return {beyond.with(axis, low.hi[axis] - 1, low.hi[axis]), beyond};
}

}  // namespace

void Component::merge(const Component& other) {
  if (std::lexicographical_compare(other.node.rbegin(), other.node.rend(), node.rbegin(), node.rend()))
    node = other.node;
  sides |= other.sides;
  drains |= other.drains;
  sum += other.sum;
  weight += other.weight;
  volume += other.volume;
}

Components::Components(const DistributedField& field, const Operators& operators) : field_(field) {
  const Phase phase("label");
  const Communicator& group = field.group();
  group.agree([&] {
    for (const BlockOperator& op : operators) label(op);
  });
  const std::vector<Index> counts = gathered(group, std::vector<Index>{std::ssize(fragments_)});
  first_name_ = std::accumulate(counts.begin(), counts.begin() + group.rank(), Index{0});
}

void Components::label(const BlockOperator& op) {
  const Box& owned = op.owned();
  Runs& found = blocks_[owned];
  std::vector<Run>& runs = found.runs;
  std::vector<Index>& starts = found.row_starts;
  // Slabs come in storage order, but may cut a very long row.
  for (const Box& slab : slab_boxes(owned)) {
    const Patch resistance = op.read(Coefficient::conductivity, slab);
    for_each_row(slab, [&](const Point& row) {
      const double* first = &resistance[row];
      const double* last = first + slab.extent(0);
      const auto conducts = [](double value) { return !std::isinf(value); };
      for (const double* next = first; (next = std::find_if(next, last, conducts)) != last;) {
        const Index from = row[0] + (next - first);
        next = std::find_if_not(next, last, conducts);
        if (std::ssize(runs) == starts.back() || runs.back().to != from) runs.push_back({from, from});
        runs.back().to = row[0] + (next - first);
      }
      if (slab.hi[0] == owned.hi[0]) starts.push_back(std::ssize(runs));
    });
  }

  Sets sets(runs.size());
  const auto join_rows = [&](Index row, Index before) {
    for (Index one = starts[row], other = starts[before]; one < starts[row + 1] && other < starts[before + 1];) {
      if (runs[one].from < runs[other].to && runs[other].from < runs[one].to) sets.unite(one, other);
      ++(runs[one].to < runs[other].to ? one : other);
    }
  };
  for_each_row(owned, [&](const Point& at) {
    const Index row = row_of(owned, at);
    if (at[1] > owned.lo[1]) join_rows(row, row - 1);
    if (at[2] > owned.lo[2]) join_rows(row, row - owned.extent(1));
  });

  found.fragments.resize(runs.size());
  for_each_row(owned, [&](const Point& at) {
    const Index row = row_of(owned, at);
    for (Index run = starts[row]; run < starts[row + 1]; ++run) {
      const Box nodes{{runs[run].from, at[1], at[2]}, {runs[run].to, at[1] + 1, at[2] + 1}};
      const Index root = sets.root_of(run);
      found.fragments[run] = root == run ? std::ssize(fragments_) : found.fragments[root];
      if (root == run) fragments_.push_back({nodes.lo});
      fragments_[found.fragments[run]].sides |= sides_reached(field_.domain(), nodes);
    }
  });
}

Index Components::number_at(const Box& owned, const Point& at) const {
  const auto& [runs, starts, fragments] = blocks_.at(owned);
  const Index row = row_of(owned, at);
  const auto last = runs.begin() + starts[row + 1];
  const auto run = std::ranges::upper_bound(runs.begin() + starts[row], last, at[0], {}, &Run::to);
  return run != last && run->from <= at[0] ? fragments[run - runs.begin()] : -1;
}

Component* Components::component_at(const Box& owned, const Point& at) {
  const Index number = number_at(owned, at);
  return number < 0 ? nullptr : &fragments_[number];
}

void Components::for_each_run(const Box& owned, const Box& box,
                              const std::function<void(const Box&, Component&)>& visit) {
  const Runs& found = blocks_.at(owned);
  for_each_row(box, [&](const Point& at) {
    const Index row = row_of(owned, at);
    const auto last = found.runs.begin() + found.row_starts[row + 1];
    auto run = std::ranges::upper_bound(found.runs.begin() + found.row_starts[row], last, box.lo[0], {}, &Run::to);
    for (; run != last && run->from < box.hi[0]; ++run) {
      visit(box_at(at).with(0, std::max(run->from, box.lo[0]), std::min(run->to, box.hi[0])),
            fragments_[found.fragments[run - found.runs.begin()]]);
    }
  });
}

/// As doubles, which is what ranks can send. They hold any name exactly.
std::vector<double> Components::names_on(const Box& owned, const Box& face) const {
  std::vector<double> names;
  for_each_node(face, [&](const Point& at) {
    const Index number = number_at(owned, at);
    names.push_back(static_cast<double>(number < 0 ? number : first_name_ + number));
  });
  return names;
}

std::vector<std::array<Index, 2>> Components::find_contacts() const {
  const Communicator& group = field_.group();
  std::vector<std::array<Index, 2>> contacts;
  const auto compare = [&](const Subdomain& low, const Subdomain& high, int axis) {
    const auto [face, beyond] = faces_between(field_.domain(), low.box, high.box, axis);
    if (beyond.empty()) return;
    std::vector<double> below(face.cells());
    if (low.owner.rank == group.rank()) below = names_on(low.box, face);
    if (high.owner.rank != group.rank()) {
      group.send(below, high.owner.rank);
      return;
    }
    if (low.owner.rank != group.rank()) group.receive(below, low.owner.rank);
    const std::vector<double> above = names_on(high.box, beyond);
    for (std::size_t i = 0; i < above.size(); ++i) {
      const std::array pair{static_cast<Index>(below[i]), static_cast<Index>(above[i])};
      if (pair[0] >= 0 && pair[1] >= 0 && (contacts.empty() || contacts.back() != pair)) contacts.push_back(pair);
    }
  };
  // All ranks go through the faces in one order, so none waits for ever.
  for (const Subdomain& low : field_.placement().subdomains) {
    for (const Subdomain& high : field_.placement().subdomains) {
      if (low.owner.rank != group.rank() && high.owner.rank != group.rank()) continue;
      for (int axis = 0; axis < field_.domain().dims; ++axis) compare(low, high, axis);
    }
  }
  sort_uniquely(contacts);
  return contacts;
}

void Components::join() {
  const Communicator& group = field_.group();
  const std::vector<std::array<Index, 2>> contacts = gathered(group, find_contacts());
  std::vector<Index> names;  // Of the fragments that touch another.
  for (const auto& pair : contacts) names.insert(names.end(), pair.begin(), pair.end());
  sort_uniquely(names);
  const auto place_of = [&](Index name) { return std::ranges::lower_bound(names, name) - names.begin(); };
  Sets sets(names.size());
  for (const auto& [one, other] : contacts) sets.unite(place_of(one), place_of(other));

  const auto own = std::span(names).subspan(place_of(first_name_),
                                            place_of(first_name_ + std::ssize(fragments_)) - place_of(first_name_));
  std::vector<Component> touching;
  for (const Index name : own) touching.push_back(fragments_[name - first_name_]);
  touching = gathered(group, touching);  // Now in the order of `names`.
  for (Index place = 0; place < std::ssize(touching); ++place) {
    if (const Index root = sets.root_of(place); root != place) touching[root].merge(touching[place]);
  }
  for (const Index name : own) fragments_[name - first_name_] = touching[sets.root_of(place_of(name))];
}

}  // namespace exastep
