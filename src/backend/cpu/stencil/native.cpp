#include "backend/cpu/stencil/native.hpp"

#ifdef EXASTEP_WITH_XBYAK
#include <xbyak/xbyak.h>

#include <map>

#include "backend/cpu/stencil/registers.hpp"
#include "backend/cpu/stencil/vector_code.hpp"

namespace exastep::cpu {
namespace {

// Each instruction has a name for floats and one for doubles.
#define EXASTEP_PACKED(name, ...) (is_double_ ? name##pd(__VA_ARGS__) : name##ps(__VA_ARGS__))
#define EXASTEP_FUSED(order, ...)                                           \
  (kind == Kind::fused         ? EXASTEP_PACKED(vfmadd##order, __VA_ARGS__) \
   : kind == Kind::fused_minus ? EXASTEP_PACKED(vfmsub##order, __VA_ARGS__) \
                               : EXASTEP_PACKED(vfnmadd##order, __VA_ARGS__))

/// The arguments lie in rdi, rsi, rdx, rcx, r8 and r9. A value is a step's for one of the block's vectors.
class Translator final : public Xbyak::CodeGenerator {
 public:
  Translator(VectorCode code, Precision precision, Index vector_bytes, NativeForm form)
      : CodeGenerator(bytes_of_a_step * (code.steps.size() + 1), Xbyak::DontSetProtectRWE),
        code_(std::move(code)),
        is_double_(precision == Precision::f64),
        bytes_(static_cast<int>(vector_bytes)),
        vectors_(form == NativeForm::narrow ? 1 : NativeCode::vectors),
        streams_(form == NativeForm::streaming),
        leading_(code_.leading) {
    for (const Xbyak::Reg64& saved : std::span(pointers_).subspan(2)) push(saved);
    keep_numbers();
    Xbyak::Label block;
    L(block);
    cmp(rsi, rcx);
    cmovg(rsi, rcx);
    for (now_ = 0; now_ < std::ssize(order_); ++now_) translate(order_[now_]);
    add(rsi, vectors_ * bytes_);
    cmp(rsi, rdx);
    jl(block, T_NEAR);
    vzeroupper();
    for (std::size_t i = pointers_.size(); i-- > 2;) pop(pointers_[i]);
    ret();
    for (auto& [step, label] : literals_) {
      L(label);
      const double number = code_.steps[step].literal;
      is_double_ ? dq(std::bit_cast<std::uint64_t>(number))
                 : dd(std::bit_cast<std::uint32_t>(static_cast<float>(number)));
    }
    setProtectModeRE();
  }

  [[nodiscard]] Index spill_bytes() const { return Index{slots_} * bytes_; }

 private:
  using Kind = VectorCode::Kind;
  using Vector = Xbyak::Ymm;

  /// For all vectors of a block, with their loads and spills.
  static constexpr std::size_t bytes_of_a_step = 800;
  /// The registers that one instruction may need beside the live values.
  static constexpr int spare_registers = 3;

  /// In a register, or else in memory.
  struct Source {
    int held;
    Vector vector;
    Xbyak::Address address;

    [[nodiscard]] const Xbyak::Operand& operand() const {
      return held == Registers::none ? static_cast<const Xbyak::Operand&>(address) : vector;
    }
  };

  [[nodiscard]] int register_count() const { return bytes_ == 64 ? 32 : 16; }
  [[nodiscard]] const VectorCode::Step& step_of(int value) const { return code_.steps[value / vectors_]; }
  [[nodiscard]] int value_of(int step, int vector) const {
    return step * vectors_ + (code_.steps[step].is_uniform() ? 0 : vector);
  }
  [[nodiscard]] int source_of(int value, int which) const {
    return value_of(step_of(value).sources[which], value % vectors_);
  }
  [[nodiscard]] Vector vector(int number) const {
    return Vector(number, bytes_ == 64 ? Xbyak::Operand::ZMM : Xbyak::Operand::YMM, 8 * bytes_);
  }

  [[nodiscard]] std::vector<int> order_of_values() const {
    std::vector<int> order;
    for (int first = 0; first < vectors_; first += width_) {
      for (int step = 0; step < std::ssize(code_.steps); ++step) {
        for (int i = 0; i < width_ && !code_.steps[step].is_leaf() && code_.uses[step] > 0; ++i)
          order.push_back(value_of(step, first + i));
      }
    }
    return order;
  }

  [[nodiscard]] std::vector<std::list<int>> uses_of_values() const {
    std::vector<std::list<int>> uses(code_.steps.size() * vectors_);
    for (int at = 0; at < std::ssize(order_); ++at) {
      for (int which = 0; which < std::ssize(step_of(order_[at]).sources); ++which)
        uses[source_of(order_[at], which)].push_back(at);
    }
    return uses;
  }

  /// Those that are used most get the registers that the blocks leave over, for the whole row.
  void keep_numbers() {
    std::vector<int> numbers;
    for (int step = 0; step < std::ssize(code_.steps); ++step) {
      if (code_.steps[step].is_uniform() && code_.uses[step] > 0) numbers.push_back(step);
    }
    std::ranges::stable_sort(numbers, std::greater(), [&](int step) { return code_.uses[step]; });
    constexpr int of_a_selection = 5;
    const int room = register_count() - std::max(width_ * code_.most_live() + spare_registers, of_a_selection);
    for (const int step : std::span(numbers).first(std::clamp<Index>(room, 0, std::ssize(numbers)))) {
      in_register(value_of(step, 0));
      registers_.keep(value_of(step, 0));
    }
    registers_.unpin_all();
  }

  /// Of the block, in an operand's row. An address with an index would cost each vector a further step.
  Xbyak::Reg64 pointer_to(int operand) {
    auto found = std::ranges::find(pointed_at_, operand, &std::pair<int, int>::first);
    const bool is_new = found == pointed_at_.end();
    if (is_new) found = pointed_at_.begin();
    found->first = operand;
    const Xbyak::Reg64 pointer = pointers_[found->second];
    std::rotate(found, found + 1, pointed_at_.end());
    if (!is_new) return pointer;
    mov(pointer, ptr[rdi + std::size_t{8} * operand]);
    add(pointer, rsi);
    const bool leads = leading_.erase(operand) > 0;
    for (int line = 0; leads && line < vectors_ * bytes_; line += 64) prefetcht1(ptr[pointer + r8 + line]);
    return pointer;
  }

  /// Of a store, a row's leaf, or a value that has been put aside.
  Xbyak::Address address_of(int value) {
    const VectorCode::Step& step = step_of(value);
    if (step.kind != Kind::row && step.kind != Kind::store)
      return ptr[r9 + std::size_t{1} * slot_of_.at(value) * bytes_];
    const Index shift = step.shift * (is_double_ ? 8 : 4) + Index{value % vectors_} * bytes_;
    return ptr[pointer_to(step.operand) + static_cast<std::size_t>(shift)];
  }

  Vector take_register(int value) {
    const auto [taken, ousted] = registers_.take(value);
    if (ousted != Registers::none && !step_of(ousted).is_leaf() && !slot_of_.contains(ousted)) {
      if (free_slots_.empty()) free_slots_.push_back(slots_++);
      slot_of_[ousted] = free_slots_.back();
      free_slots_.pop_back();
      vmovups(address_of(ousted), vector(taken));
    }
    return vector(taken);
  }

  Vector in_register(int value) {
    if (registers_.holding(value) != Registers::none) return vector(registers_.holding(value));
    const Vector to = take_register(value);
    const VectorCode::Step& step = step_of(value);
    if (step.kind == Kind::number) mov(rax, ptr[rdi + std::size_t{8} * step.operand]);
    if (step.is_uniform()) {
      const Xbyak::Address from = step.kind == Kind::number ? ptr[rax] : ptr[rip + literals_[value / vectors_]];
      is_double_ ? vbroadcastsd(to, from) : vbroadcastss(to, from);
    } else {
      vmovups(to, address_of(value));
    }
    return to;
  }

  /// Whether the instruction at hand is best served from memory. Only one of its sources can be.
  [[nodiscard]] bool stays_in_memory(int value) const {
    return registers_.holding(value) == Registers::none && !step_of(value).is_uniform() &&
           !(registers_.is_needed_after(value, now_) && registers_.has_free());
  }

  Source anywhere(int value) {
    if (stays_in_memory(value)) return {Registers::none, vector(0), address_of(value)};
    const Vector held = in_register(value);
    return {held.getIdx(), held, ptr[rax]};
  }

  /// It may be that of a source that no later instruction needs.
  Vector result_register(int value) {
    for (int which = 0; which < std::ssize(step_of(value).sources); ++which)
      registers_.note_use(source_of(value, which), now_);
    return take_register(value);
  }

  void translate(int value) {
    const VectorCode::Step& step = step_of(value);
    std::vector<int> sources(step.sources.size());
    for (int which = 0; which < std::ssize(sources); ++which) registers_.pin(sources[which] = source_of(value, which));
    if (step.kind == Kind::store) {
      const Vector from = in_register(sources[0]);
      streams_ ? vmovntps(address_of(value), from) : vmovups(address_of(value), from);
    } else if (step.kind == Kind::select) {
      select(value, sources);
    } else if (sources.size() == 3) {
      fuse(value, sources[0], sources[1], sources[2]);
    } else {
      const bool commutes = step.kind == Kind::add || step.kind == Kind::multiply;
      if (commutes && stays_in_memory(sources[0])) std::swap(sources[0], sources[1]);
      const Vector a = in_register(sources.front());
      const Source b = anywhere(sources.back());
      work_out(step.kind, result_register(value), a, b.operand());
    }
    for (const int source : sources) {
      registers_.note_use(source, now_);
      if (registers_.is_needed_after(source, now_)) continue;
      if (const auto slot = slot_of_.extract(source)) free_slots_.push_back(slot.mapped());
    }
    registers_.unpin_all();
  }

  void work_out(Kind kind, const Vector& to, const Vector& a, const Xbyak::Operand& b) {
    // clang-format off
    switch (kind) {
      case Kind::add:      EXASTEP_PACKED(vadd, to, a, b); break;
      case Kind::subtract: EXASTEP_PACKED(vsub, to, a, b); break;
      case Kind::multiply: EXASTEP_PACKED(vmul, to, a, b); break;
      case Kind::divide:   EXASTEP_PACKED(vdiv, to, a, b); break;
      case Kind::min:      EXASTEP_PACKED(vmin, to, a, b); break;
      case Kind::max:      EXASTEP_PACKED(vmax, to, a, b); break;
      case Kind::flip:     vxorps(to, a, b); break;
      case Kind::sqrt:     EXASTEP_PACKED(vsqrt, to, a); break;
      default: {
        const std::uint8_t mode = kind == Kind::floor ? 9 : 10;
        bytes_ == 64 ? EXASTEP_PACKED(vrndscale, to, a, mode) : EXASTEP_PACKED(vround, to, a, mode);
      }
    }
    // clang-format on
  }

  void select(int value, const std::vector<int>& sources) {
    const Vector left = in_register(sources[0]);
    const Vector otherwise = in_register(sources[3]);
    const Source right = anywhere(sources[1]);
    const Source if_so = anywhere(sources[2]);
    // It is the mask at first, so it is none of the sources' registers.
    const Vector to = take_register(value);
    const auto comparison = static_cast<std::uint8_t>(step_of(value).comparison);
    if (bytes_ == 64) {
      EXASTEP_PACKED(vcmp, k1, left, right.operand(), comparison);
      EXASTEP_PACKED(vblendm, to | k1, otherwise, if_so.operand());
    } else {
      EXASTEP_PACKED(vcmp, to, left, right.operand(), comparison);
      EXASTEP_PACKED(vblendv, to, otherwise, if_so.operand(), to);
    }
  }

  /// The result takes the place of one of a * b and c, which is a copy if all are still needed.
  void fuse(int value, int a, int b, int c) {
    const Kind kind = step_of(value).kind;
    const auto ends_here = [&](int source) {
      return registers_.holding(source) != Registers::none && !registers_.is_needed_after(source, now_);
    };
    if (ends_here(b) || stays_in_memory(a)) std::swap(a, b);
    if (ends_here(a) && !ends_here(c)) {
      const bool reads_b = stays_in_memory(b);
      const Vector second = in_register(reads_b ? c : b);
      const Source third = anywhere(reads_b ? b : c);
      const Vector to = in_register(a);
      reads_b ? EXASTEP_FUSED(132, to, second, third.operand()) : EXASTEP_FUSED(213, to, second, third.operand());
      registers_.put(value, to.getIdx());
      return;
    }
    if (stays_in_memory(a)) std::swap(a, b);
    const Vector first = in_register(a);
    const Source second = anywhere(b);
    const Source addend = anywhere(c);
    const Vector to = ends_here(c) ? addend.vector : take_register(value);
    if (to.getIdx() != addend.held) vmovups(to, addend.operand());
    EXASTEP_FUSED(231, to, first, second.operand());
    registers_.put(value, to.getIdx());
  }

  VectorCode code_;
  bool is_double_;
  int bytes_;  ///< Of a vector.
  int vectors_;
  bool streams_;
  /// The vectors that take each step together, to hide each other's latency. More would crowd out the numbers.
  int width_ = std::min(vectors_, 2);
  std::vector<int> order_ = order_of_values();
  int now_ = -1;  ///< In that order.
  Registers registers_{register_count(), uses_of_values()};
  std::map<int, int> slot_of_;  ///< Each value that has been put aside.
  std::vector<int> free_slots_;
  int slots_ = 0;
  /// A function must save all but the first two.
  std::array<Xbyak::Reg64, 8> pointers_{r10, r11, rbx, rbp, r12, r13, r14, r15};
  /// Operands with their places among those. The one that was used last comes last.
  std::vector<std::pair<int, int>> pointed_at_{{-1, 7}, {-1, 6}, {-1, 5}, {-1, 4}, {-1, 3}, {-1, 2}, {-1, 1}, {-1, 0}};
  std::set<int> leading_;                 ///< The rows that are yet to be fetched ahead.
  std::map<int, Xbyak::Label> literals_;  ///< By step.
};

#undef EXASTEP_FUSED
#undef EXASTEP_PACKED

}  // namespace

NativeCode native_code(const stencil::Program& program, const stencil::Code& code, Index vector_bytes,
                       NativeForm form) {
  std::optional<VectorCode> steps = VectorCode::of(program, code);
  if (vector_bytes < 32 || !steps) return {};
  try {
    const auto made = std::make_shared<Translator>(std::move(*steps), program.arithmetic, vector_bytes, form);
    return {made->getCode<decltype(NativeCode::run)>(), made, made->spill_bytes()};
  } catch (const Xbyak::Error& error) {
    if (error != Xbyak::ERR_CANT_PROTECT && error != Xbyak::ERR_CANT_ALLOC) throw;
    return {};
  }
}

}  // namespace exastep::cpu
#else
exastep::cpu::NativeCode exastep::cpu::native_code(const stencil::Program& /*program*/, const stencil::Code& /*code*/,
                                                   Index /*vector_bytes*/, NativeForm /*form*/) {
  return {};
}
#endif
