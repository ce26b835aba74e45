#include "stencil/program.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "stencil/code.hpp"
#include "stencil/expansion.hpp"
#include "stencil/unrolled.hpp"

namespace exastep::stencil {
namespace {

/// Numbers and addresses of 8 bytes that fit the 4 kB of a kernel's arguments, beside its work.
constexpr int most_arguments = 440;
constexpr Index most_radius = 64;

/// Storing a term and reading it back costs about as much as this many additions.
constexpr int cost_of_storing = 7;

/// Who works a term out, and when.
enum class Role {
  inlined,  ///< Each stage that uses it, at each offset.
  constant,
  scalar,
  line,
  buffer,
};

class Planner {
 public:
  Planner(const Graph& graph, const Wanted& wanted, Program& program)
      : graph_(graph), wanted_(wanted), program_(program), roles_(graph.size()), costs_(graph.size()) {}

  void plan() {
    for (int id = 0; id < graph_.size(); ++id) classify(id);
    choose_buffers();
    group_into_stages();
    for (Stage& stage : program_.stages) write_code(stage);
    for (Buffer& buffer : program_.buffers) write_sides(buffer);
    for (std::size_t i = 0; i < wanted_.outputs.size(); ++i)
      program_.outputs.push_back({buffer_of_.at(wanted_.outputs[i].id), wanted_.feeds.empty() ? -1 : wanted_.feeds[i],
                                  i + wanted_.tallies >= wanted_.outputs.size()});
    order_scalars();
    find_radius();
  }

 private:
  struct Read {
    int node;
    Point offset;
  };

  [[nodiscard]] Role role_of(const Node& node, int cost) const {
    if (node.kind == Kind::constant) return Role::constant;
    if (node.kind == Kind::table) return Role::line;
    if (node.kind == Kind::input || node.kind == Kind::bounded) return Role::buffer;
    const unsigned axes = node.depends & in_space;
    if ((node.depends & on_state) != 0) return Role::inlined;
    if (axes == 0) return Role::scalar;
    if ((node.depends & (in_time | on_step)) != 0) return Role::inlined;
    if (std::has_single_bit(axes)) return Role::line;
    // A comparison of coordinates must be made in double precision.
    const bool compares = node.operation >= Operation::less && node.operation <= Operation::not_equal;
    const bool pays = (cost > cost_of_storing || compares) && (node.depends & on_arrays) == 0 && !wanted_.is_set_up;
    if (!pays && node.kind != Kind::datum) return Role::inlined;
    return axes == graph_.all_axes() ? Role::buffer : Role::line;
  }

  void classify(int id) {
    constexpr int plenty = 1000;
    const Node& node = graph_[id];
    int cost = node.kind == Kind::real ? cost_of(node.operation) : 1;
    if (node.kind == Kind::noise) cost = plenty;
    bool holds_static = false;
    for (const int operand : node.operands) {
      if (operand < 0) continue;
      if (roles_[operand] == Role::inlined) cost += costs_[operand];
      holds_static = holds_static || (roles_[operand] == Role::buffer && (graph_[operand].depends & on_state) == 0);
    }
    costs_[id] = std::min(cost, plenty);
    roles_[id] = role_of(node, holds_static ? plenty : costs_[id]);
  }

  [[nodiscard]] int input_of(int id) const {
    const Node& node = graph_[graph_[id].kind == Kind::bounded ? graph_[id].operands[0] : id];
    return node.kind == Kind::input ? node.index : -1;
  }

  [[nodiscard]] bool is_loaded(int id) const {
    const bool is_static = (graph_[id].depends & on_state) == 0 && !computed_.contains(id);
    return is_static || input_of(id) >= 0;
  }

  /// A term is stored if working it out at each of its offsets would cost more. Readers are settled before it.
  void choose_buffers() {
    std::map<int, std::set<Point>, std::greater<>> offsets;
    std::set<int> shifted_terms;
    for (const Value& output : wanted_.outputs) {
      offsets[output.id].emplace();
      if (std::exchange(roles_[output.id], Role::buffer) != Role::buffer) computed_.insert(output.id);
    }
    for (auto& [id, at] : offsets) {
      const Node& node = graph_[id];
      const bool pays = shifted_terms.contains(id) && (std::ssize(at) - 1) * costs_[id] > cost_of_storing;
      if (roles_[id] == Role::inlined && pays) {
        roles_[id] = Role::buffer;
        computed_.insert(id);
      }
      if (roles_[id] == Role::buffer) at = {Point{}};
      if (roles_[id] == Role::buffer) reads_[id];
      if (roles_[id] == Role::buffer ? is_loaded(id) : roles_[id] != Role::inlined) continue;
      if (node.kind == Kind::shift) shifted_terms.insert(node.operands[0]);
      for (const int operand : node.operands | std::views::filter([](int each) { return each >= 0; })) {
        for (const Point& offset : at) offsets[operand].insert(graph_.relevant(operand, moved(offset, node.offset)));
      }
    }
  }

  [[nodiscard]] Expansion expand(std::span<const int> roots) const {
    return {graph_, roots, [&](int id, const Point& offset) {
              const bool is_own = offset == Point{} && std::ranges::count(roots, id) > 0 && roles_[id] == Role::buffer;
              return roles_[id] != Role::inlined && !is_own;
            }};
  }

  /// Fills `reads_`, and returns how far around the written nodes each buffer is needed.
  std::map<int, Reach> find_reads() {
    std::map<int, Reach> reaches;
    for (auto& [id, reads] : reads_ | std::views::reverse) {
      if (graph_[id].kind == Kind::bounded) reaches[id].mirror(program_.domain);
      if (is_loaded(id)) continue;
      for (const Expansion::Item& item : expand(std::array{id}).items) {
        if (roles_[item.node] != Role::buffer || item.node == id) continue;
        reads.push_back({item.node, item.offset});
        reaches[item.node].widen(reaches[id], item.offset);
      }
    }
    return reaches;
  }

  /// Buffers that are needed at the same nodes share a loop, and so their common terms.
  void group_into_stages() {
    std::map<int, Reach> reaches = find_reads();
    std::map<int, int> stage_of;
    std::vector<Stage>& stages = program_.stages;
    for (const auto& [id, reads] : reads_) {
      int stage = is_loaded(id) ? static_cast<int>(stages.size()) : 0;
      for (const Read& read : reads) stage = std::max(stage, stage_of[read.node] + (read.offset == Point{} ? 0 : 1));
      const bool is_bounded = graph_[id].kind == Kind::bounded;
      const auto suits = [&, own = reaches[id]](const Stage& other) {
        return other.input < 0 && other.is_bounded == is_bounded &&
               reaches[program_.buffers[other.buffers[0]].node] == own;
      };
      while (stage < std::ssize(stages) && !suits(stages[stage])) ++stage;
      if (stage == std::ssize(stages)) stages.push_back({.input = input_of(id), .is_bounded = is_bounded});
      if (input_of(id) >= wanted_.inputs)
        throw RunError("a program reads an array that it is not given; please report this");
      if (is_loaded(id) && input_of(id) < 0) {
        stages[stage].input = program_.inputs++;
        program_.statics.push_back(id);
      }
      stage_of[id] = stage;
      stages[stage].buffers.push_back(buffer_of_[id] = static_cast<int>(program_.buffers.size()));
      program_.buffers.push_back({id});
    }
  }

  [[nodiscard]] Instruction instruction_of(const Expansion::Item& item) {
    const Node& node = graph_[item.node];
    if (node.kind == Kind::entry && item.operands[0] >= 0) return {.opcode = Opcode::entry, .operands = item.operands};
    if (item.operands[0] >= 0) {
      return {.opcode = node.kind == Kind::round ? Opcode::round : Opcode::real,
              .operands = item.operands,
              .operation = node.operation};
    }
    if (node.kind == Kind::constant) return {.constant = rounded(node.constant, program_.arithmetic)};
    if (roles_[item.node] == Role::scalar) return {Opcode::scalar, item.node};
    const bool is_own_noise = node.kind == Kind::noise && std::ranges::count(writing_, item.node) > 0;
    if (node.kind == Kind::noise && (roles_[item.node] == Role::inlined || is_own_noise)) {
      program_.has_noise = true;
      return {Opcode::noise, node.index, item.offset};
    }
    if (roles_[item.node] == Role::buffer) return {Opcode::read, buffer_of_.at(item.node), item.offset};
    const auto line = std::ranges::find(program_.lines, item.node, &Line::node) - program_.lines.begin();
    if (line == std::ssize(program_.lines)) program_.lines.push_back({item.node, node.depends & in_space});
    return {Opcode::line, static_cast<int>(line), item.offset};
  }

  Code code_of(const std::vector<int>& roots) {
    writing_ = roots;
    const Expansion expansion = expand(roots);
    Code code{{}, expansion.results};
    for (const Expansion::Item& item : expansion.items) code.instructions.push_back(instruction_of(item));
    return with_fused_products(std::move(code));
  }

  void write_code(Stage& stage) {
    if (stage.input >= 0) return;
    std::vector<int> roots;
    roots.reserve(stage.buffers.size());
    for (const int buffer : stage.buffers) roots.push_back(program_.buffers[buffer].node);
    stage.code = code_of(roots);
    const auto is_side = [&](int line) { return graph_[program_.lines[line].node].kind == Kind::on_side; };
    stage.inner = without_sides(stage.code, is_side);
    stage.ends = without_sides(stage.code, [&](int line) { return is_side(line) && program_.lines[line].axes != 1; });
    for (const Instruction& each : stage.code.instructions) {
      if (each.opcode != Opcode::line || !is_side(each.index)) continue;
      for (const Index step : each.offset) stage.margin = std::max(stage.margin, 1 + static_cast<int>(std::abs(step)));
    }
  }

  void write_sides(Buffer& buffer) {
    const Domain& domain = program_.domain;
    for (int axis = 0; axis < 3; ++axis) buffer.rule.count[axis] = domain.periodic[axis] ? 0 : domain.points[axis];
    buffer.rule.cells = graph_.grid().cells;
    for (int side = 0; side < max_sides && graph_[buffer.node].kind == Kind::bounded; ++side) {
      const auto& [kind, value, transfer] = graph_.sides[graph_[buffer.node].index][side];
      buffer.rule.kinds[side] = kind;
      if (kind != Ghost::even) buffer.sides[side] = code_of({value, transfer});
    }
  }

  /// Until now, an instruction names a scalar by its term.
  void order_scalars() {
    std::vector<Instruction*> uses;
    const auto collect = [&](Code& code) {
      for (Instruction& each : code.instructions) {
        if (each.opcode == Opcode::scalar) uses.push_back(&each);
      }
    };
    for (Stage& stage : program_.stages) {
      collect(stage.code);
      collect(stage.inner);
      collect(stage.ends);
    }
    for (Buffer& buffer : program_.buffers) std::ranges::for_each(buffer.sides, collect);
    const auto changes = [&](const Instruction* use) { return (graph_[use->index].depends & in_time) != 0; };
    std::ranges::stable_sort(uses, {}, changes);
    std::vector<int>& scalars = program_.scalars;
    for (Instruction* use : uses) {
      const auto place = static_cast<int>(std::ranges::find(scalars, use->index) - scalars.begin());
      if (place == std::ssize(scalars)) scalars.push_back(use->index);
      if (!changes(use)) program_.first_changing = static_cast<int>(scalars.size());
      use->index = place;
    }
  }

  void find_radius() {
    const Unrolled pass(program_, 1);
    Reach all = pass.reach;
    for (const Unrolled::Job& job : pass.jobs) {
      for (const Instruction& each : pass.stage_of(job).code.instructions) all.widen(job.reach, each.offset);
    }
    program_.radius = all.farthest();
  }

  const Graph& graph_;
  const Wanted& wanted_;
  Program& program_;
  std::vector<Role> roles_;
  std::vector<int> costs_;
  std::set<int> computed_;                  ///< Buffers that are so by choice, not by their kind.
  std::map<int, std::vector<Read>> reads_;  ///< Of each buffer's term.
  std::map<int, int> buffer_of_;
  std::vector<int> writing_;
};

}  // namespace

int Program::cost() const {
  int total = 0;
  for (const Stage& stage : stages) total += stage.inner.cost();
  return total;
}

int Program::most_sweeps() const {
  const int room = most_arguments - inputs - static_cast<int>(outputs.size() + lines.size()) - first_changing;
  return room / std::max(1, changing_scalars());
}

Program compile(const Graph& graph, const Wanted& wanted, Precision precision, std::uint64_t seed) {
  const Domain& domain = graph.grid().domain;
  Program program{domain, precision, wanted.is_set_up ? Precision::f64 : arithmetic_of(precision), wanted.is_set_up};
  const int digits = precision == Precision::f64 ? 52 : 23;
  program.noise = {seed, {}, digits, std::ldexp(0.5, -digits)};
  for (int axis = 0; axis < 3; ++axis) program.noise.period[axis] = domain.periodic[axis] ? domain.points[axis] : 0;
  program.inputs = wanted.inputs;
  program.masks_sides = wanted.masks_sides;
  Planner(graph, wanted, program).plan();
  if (program.most_sweeps() < 1)
    throw TooComplex(fmt::format("a step takes more than {} arrays and terms in the parameters", most_arguments));
  if (program.radius > most_radius)
    throw TooComplex(fmt::format("a step reaches {} nodes far, and the most is {}", program.radius, most_radius));
  return program;
}

Layout line_layout(const Layout& block, unsigned axes) {
  Layout layout{block.box, {}, Layout::slack, 1};
  for (int axis = 0; axis < 3; ++axis) {
    if ((axes >> axis & 1U) == 0) {
      layout.box = layout.box.with(axis, 0, 1);
      continue;
    }
    layout.stride[axis] = layout.size;
    layout.origin -= layout.size * block.box.lo[axis];
    layout.size *= axis == 0 ? block.stride[1] : block.box.extent(axis);
  }
  layout.size += 2 * Layout::slack;
  return layout;
}

}  // namespace exastep::stencil
