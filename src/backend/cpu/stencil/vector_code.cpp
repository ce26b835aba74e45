#include "backend/cpu/stencil/vector_code.hpp"

#include <map>

#include "backend/cpu/stencil/assembly.hpp"

namespace exastep::cpu {
namespace {

class VectorLowering {
 public:
  VectorLowering(const stencil::Program& program, const stencil::Code& code) : program_(program), code_(code) {}

  std::optional<VectorCode> lower() && {
    for (const stencil::Instruction& each : code_.instructions) {
      const std::optional<int> step = each.is_leaf() ? leaf(each) : operation(each);
      if (!step) return std::nullopt;
      for (int result = 0; result < std::ssize(code_.results); ++result) {
        if (code_.results[result] == std::ssize(step_of_))
          add({.kind = Kind::store, .sources = {*step}, .operand = result});
      }
      step_of_.push_back(*step);
    }
    std::vector<int> uses(steps_.size());
    for (std::size_t step = steps_.size(); step-- > 0;) {
      if (steps_[step].kind == Kind::store) uses[step] = 1;
      for (const int source : steps_[step].sources) uses[source] += uses[step] > 0 ? 1 : 0;
    }
    return VectorCode{std::move(steps_), std::move(uses), leading_rows()};
  }

 private:
  using Kind = VectorCode::Kind;
  using Comparison = VectorCode::Comparison;

  int add(VectorCode::Step step) {
    steps_.push_back(std::move(step));
    return static_cast<int>(steps_.size()) - 1;
  }

  int leaf(const stencil::Instruction& each) {
    const int operand = next_operand_++;
    if (!varies_along_x(program_, each)) return add({.kind = Kind::number, .operand = operand});
    if (each.opcode == stencil::Opcode::noise) return add({.kind = Kind::row, .operand = operand});
    const auto [x, y, z] = each.offset;
    const auto [first, first_x] = rows_.try_emplace({each.opcode, each.index, y, z}, operand, x).first->second;
    return add({.kind = Kind::row, .operand = first, .shift = x - first_x});
  }

  /// Of each buffer, the farthest along each axis but x.
  [[nodiscard]] std::set<int> leading_rows() const {
    std::map<std::pair<int, int>, std::pair<Index, int>> farthest;
    for (const auto& [row, first] : rows_) {
      const auto [opcode, buffer, y, z] = row;
      for (int axis = 1; axis < program_.domain.dims && opcode == stencil::Opcode::read; ++axis) {
        const std::pair own{axis == 1 ? y : z, first.first};
        auto& known = farthest.try_emplace({buffer, axis}, own).first->second;
        if (own.first > known.first) known = own;
      }
    }
    std::set<int> leading;
    for (const auto& [buffer_and_axis, found] : farthest) leading.insert(found.second);
    return leading;
  }

  int select(int left, Comparison comparison, int right, int if_so, int otherwise) {
    return add({Kind::select, {left, right, if_so, otherwise}, comparison});
  }

  /// A condition that is a comparison need not become a number first.
  int choose(int condition, int if_so, int otherwise) {
    const VectorCode::Step own = steps_[condition];
    if (own.kind == Kind::select && own.sources[2] == one_ && own.sources[3] == zero_)
      return select(own.sources[0], own.comparison, own.sources[1], if_so, otherwise);
    return select(zero_, Comparison::differs, condition, if_so, otherwise);
  }

  std::optional<int> operation(const stencil::Instruction& each) {
    const auto source = [&](int which) { return step_of_[std::max(0, each.operands[which])]; };
    const auto [a, b, c] = std::array{source(0), source(1), source(2)};
    if (each.opcode == stencil::Opcode::fused) return add({Kind::fused, {a, b, c}});
    if (each.opcode == stencil::Opcode::fused_minus) return add({Kind::fused_minus, {a, b, c}});
    if (each.opcode == stencil::Opcode::minus_fused) return add({Kind::minus_fused, {a, b, c}});
    if (each.opcode != stencil::Opcode::real) return std::nullopt;
    // clang-format off
    switch (each.operation) {
      case Operation::add:           return add({Kind::add, {a, b}});
      case Operation::subtract:      return add({Kind::subtract, {a, b}});
      case Operation::multiply:      return add({Kind::multiply, {a, b}});
      case Operation::divide:        return add({Kind::divide, {a, b}});
      case Operation::min:           return add({Kind::min, {b, a}});
      case Operation::max:           return add({Kind::max, {b, a}});
      case Operation::negate:        return add({Kind::flip, {a, sign_}});
      case Operation::sqrt:          return add({Kind::sqrt, {a}});
      case Operation::floor:         return add({Kind::floor, {a}});
      case Operation::ceil:          return add({Kind::ceil, {a}});
      case Operation::abs:           return select(zero_, Comparison::less_or_equal, a, a, add({Kind::flip, {a, sign_}}));
      case Operation::less:          return select(a, Comparison::less, b, one_, zero_);
      case Operation::less_or_equal: return select(a, Comparison::less_or_equal, b, one_, zero_);
      case Operation::equal:         return select(a, Comparison::equal, b, one_, zero_);
      case Operation::not_equal:     return select(a, Comparison::differs, b, one_, zero_);
      case Operation::both:          return choose(a, truth(b), zero_);
      case Operation::either:        return choose(a, one_, truth(b));
      case Operation::choose:        return choose(a, b, c);
      default:                       return std::nullopt;
    }
    // clang-format on
  }

  int truth(int condition) { return choose(condition, one_, zero_); }

  const stencil::Program& program_;
  const stencil::Code& code_;
  std::vector<VectorCode::Step> steps_;
  std::vector<int> step_of_;  ///< Each instruction's.
  /// With the operand of the first leaf in each, and its offset along x.
  std::map<std::tuple<stencil::Opcode, int, Index, Index>, std::pair<int, Index>> rows_;
  int next_operand_ = static_cast<int>(code_.results.size());
  int zero_ = add({.literal = 0});
  int one_ = add({.literal = 1});
  int sign_ = add({.literal = -0.0});
};

}  // namespace

std::optional<VectorCode> VectorCode::of(const stencil::Program& program, const stencil::Code& code) {
  return VectorLowering(program, code).lower();
}

int VectorCode::most_live() const {
  std::vector<int> left = uses;
  int live = 0;
  int most = 1;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (steps[step].is_leaf() || uses[step] == 0) continue;
    // A leaf can be read again for less than it costs to put a value aside.
    for (const int source : steps[step].sources) live -= --left[source] == 0 && !steps[source].is_leaf() ? 1 : 0;
    live += steps[step].kind == Kind::store ? 0 : 1;
    most = std::max(most, live);
  }
  return most;
}

}  // namespace exastep::cpu
