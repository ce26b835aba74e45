#include "model/components.hpp"

#include <numeric>

#include "base/phase.hpp"
#include "model/block_runs.hpp"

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

Index place_among(const std::vector<Index>& names, Index name) {
  return std::ranges::lower_bound(names, name) - names.begin();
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

Components::Components(const DistributedField& field, Operators& operators) : field_(field) {
  const Phase phase("label");
  const Communicator& group = field.group();
  group.agree([&] {
    for (BlockOperator& op : operators) {
      for (const auto& [node, sides] : blocks_.emplace_back(op).places())
        fragments_.push_back({{node[0], node[1], node[2]}, static_cast<unsigned>(sides)});
      firsts_.push_back(std::ssize(fragments_));
    }
  });
  const std::vector<Index> counts = gathered(group, std::vector<Index>{std::ssize(fragments_)});
  first_name_ = std::accumulate(counts.begin(), counts.begin() + group.rank(), Index{0});

  const std::vector<std::array<Index, 2>> contacts = gathered(group, find_contacts());
  for (const auto& pair : contacts) touching_.insert(touching_.end(), pair.begin(), pair.end());
  sort_uniquely(touching_);
  Sets sets(touching_.size());
  for (const auto& [one, other] : contacts) sets.unite(place_among(touching_, one), place_among(touching_, other));
  for (Index place = 0; place < std::ssize(touching_); ++place) roots_.push_back(sets.root_of(place));
  join();
}

Components::~Components() = default;

/// As doubles, which is what ranks can send. They hold any name exactly.
std::vector<double> Components::names_on(const Box& owned, const Box& face) const {
  const auto block = std::ranges::find(blocks_, owned, [](const BlockRuns& runs) { return runs.op().owned(); });
  const Index first = first_name_ + firsts_[block - blocks_.begin()];
  std::vector<double> names;
  for (const Index number : block->fragments_in(face))
    names.push_back(static_cast<double>(number < 0 ? number : first + number));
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
  if (touching_.empty()) return;
  const Index first = place_among(touching_, first_name_);
  const Index end = place_among(touching_, first_name_ + std::ssize(fragments_));
  std::vector<Component> touching;
  for (Index place = first; place < end; ++place) touching.push_back(fragments_[touching_[place] - first_name_]);
  touching = gathered(field_.group(), touching);  // Now in the order of `touching_`.
  for (Index place = 0; place < std::ssize(touching); ++place) {
    if (roots_[place] != place) touching[roots_[place]].merge(touching[place]);
  }
  for (Index place = first; place < end; ++place) fragments_[touching_[place] - first_name_] = touching[roots_[place]];
}

double Components::conducting_fraction(const Grid& grid) const {
  Index eighths = 0;
  for (const BlockRuns& block : blocks_) eighths += block.conducting_volume();
  const Index cells = grid.intervals(0) * grid.intervals(1) * grid.intervals(2);
  return static_cast<double>(field_.group().reduced(eighths, Reduce::sum)) / static_cast<double>(8 * cells);
}

}  // namespace exastep
