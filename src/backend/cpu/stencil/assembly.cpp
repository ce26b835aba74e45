#include "backend/cpu/stencil/assembly.hpp"

namespace exastep::cpu {
namespace {

using stencil::Instruction;
using stencil::Opcode;

/// With the accumulator as the first operand, and as the second.
std::optional<std::pair<Action, Action>> actions_of(Operation operation) {
  using A = Action;
  using O = Operation;
  static const std::map<Operation, std::pair<Action, Action>> known{
      {O::add, {A::add, A::add}},
      {O::subtract, {A::subtract, A::subtract_from}},
      {O::multiply, {A::multiply, A::multiply}},
      {O::divide, {A::divide, A::divide_into}},
      {O::min, {A::min, A::min_from}},
      {O::max, {A::max, A::max_from}},
      {O::less, {A::less, A::greater}},
      {O::less_or_equal, {A::less_or_equal, A::greater_or_equal}},
      {O::equal, {A::equal, A::equal}},
      {O::not_equal, {A::not_equal, A::not_equal}},
      {O::both, {A::both, A::both}},
      {O::either, {A::either, A::either}},
      {O::negate, {A::negate, A::negate}},
      {O::abs, {A::abs, A::abs}},
      {O::sqrt, {A::sqrt, A::sqrt}},
      {O::floor, {A::floor, A::floor}},
      {O::ceil, {A::ceil, A::ceil}}};
  const auto found = known.find(operation);
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

/// Goes through the instructions in order, and keeps a value in a temporary only if the next cannot use it up.
class Assembler {
 public:
  Assembler(const stencil::Code& code, Assembly& assembly) : code_(code), assembly_(assembly) {
    for (const Instruction& each : code.instructions) {
      for (const int operand : each.operands) {
        if (operand >= 0) ++uses_[operand];
      }
    }
  }

  void add_leaf(int value, bool is_number) {
    places_[value] = {static_cast<int>(code_.results.size() + assembly_.leaves.size()), !is_number, is_number};
    assembly_.leaves.push_back(code_.instructions[value]);
  }

  void assemble() {
    for (int value = 0; value < std::ssize(code_.instructions); ++value) {
      if (!code_.instructions[value].is_leaf()) work_out(value);
      for (int result = 0; result < std::ssize(code_.results); ++result) {
        if (code_.results[result] != value) continue;
        if (held_ != value) take(value, {});
        emit(Action::store, {Place{result, true}});
      }
    }
    emit(Action::end, {});
  }

 private:
  struct Place {
    int operand = 0;
    bool moves = false;
    bool is_number = false;
  };

  [[nodiscard]] int first_temporary() const { return static_cast<int>(code_.results.size() + assembly_.leaves.size()); }

  void emit(Action action, const std::vector<Place>& operands, Operation operation = {}) {
    Order order{code_of(action), static_cast<std::uint8_t>(operation)};
    for (std::size_t i = 0; i < operands.size(); ++i) {
      order.code += operands[i].is_number ? 1 << i : 0;
      std::tie(order.moves[i], order.operand[i]) = std::pair(operands[i].moves, operands[i].operand);
    }
    assembly_.orders.push_back(order);
  }

  /// Brings a value to the accumulator, which the next order may overwrite. `others` are that order's operands.
  void take(int value, std::span<const int> others) {
    const bool is_needed = held_ >= 0 && (uses_[held_] > 0 || std::ranges::count(others, held_) > 0);
    if (is_needed && !places_[held_]) {
      if (free_.empty()) free_.push_back(first_temporary() + assembly_.temporaries++);
      emit(Action::store, {*(places_[held_] = Place{free_.back()})});
      free_.pop_back();
    }
    if (std::exchange(held_, value) != value) emit(Action::load, {*places_[value]});
  }

  /// The action, and the operands with the accumulator's first.
  [[nodiscard]] std::pair<Action, std::vector<int>> form_of(const Instruction& each) const {
    const auto [a, b, c] = each.operands;
    if (each.opcode == Opcode::round) return {Action::round, {a}};
    if (each.opcode == Opcode::entry) return {Action::entry, {a, b}};
    if (each.opcode != Opcode::real) {
      const int kind = static_cast<int>(each.opcode) - static_cast<int>(Opcode::fused);
      if (held_ == c)
        return {std::array{Action::plus_product, Action::product_minus, Action::minus_product}[kind], {c, a, b}};
      return {std::array{Action::scale_plus, Action::scale_minus, Action::scale_from}[kind],
              held_ == b ? std::vector{b, a, c} : std::vector{a, b, c}};
    }
    if (each.operation == Operation::choose) return {Action::choose, {a, b, c}};
    const auto actions = actions_of(each.operation);
    if (b < 0) return {actions ? actions->first : Action::call, {a}};
    if (!actions) return {Action::call, {a, b}};
    return held_ == b ? std::pair(actions->second, std::vector{b, a}) : std::pair(actions->first, std::vector{a, b});
  }

  void work_out(int value) {
    const Instruction& each = code_.instructions[value];
    const auto [action, operands] = form_of(each);
    for (const int operand : operands) --uses_[operand];
    take(operands[0], std::span(operands).subspan(1));
    std::vector<Place> others;
    for (const int operand : std::span(operands).subspan(1)) others.push_back(*places_[operand]);
    emit(action, others, each.operation);
    held_ = value;
    for (const int operand : operands) {
      std::optional<Place>& place = places_[operand];
      if (uses_[operand] == 0 && place && place->operand >= first_temporary())
        free_.push_back(std::exchange(place, std::nullopt)->operand);
    }
  }

  const stencil::Code& code_;
  Assembly& assembly_;
  std::vector<int> uses_ = std::vector<int>(code_.instructions.size());  ///< That are still to come.
  std::vector<std::optional<Place>> places_{code_.instructions.size()};
  std::vector<int> free_;
  int held_ = -1;  ///< By the accumulator.
};

}  // namespace

bool varies_along_x(const stencil::Program& program, const Instruction& leaf) {
  return leaf.opcode == Opcode::read || leaf.opcode == Opcode::noise ||
         (leaf.opcode == Opcode::line && (program.lines[leaf.index].axes & 1U) != 0);
}

Assembly::Assembly(const stencil::Program& program, const stencil::Code& code) {
  Assembler assembler(code, *this);
  for (int value = 0; value < std::ssize(code.instructions); ++value) {
    const Instruction& each = code.instructions[value];
    if (each.is_leaf()) assembler.add_leaf(value, !varies_along_x(program, each));
  }
  assembler.assemble();
}

}  // namespace exastep::cpu
