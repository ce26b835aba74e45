// The conversions of stored.hpp on whole rows. Highway compiles this file once for each instruction set.
#include "backend/cpu/half_rows.hpp"

#include "backend/cpu/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/half_rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace exastep::cpu::HWY_NAMESPACE {
namespace {

/// The compiler vectorises Bf16 itself. Of Highway's conversions, only x86's are known to round F16 as the oracle does.
template <class Stored>
constexpr bool has_instructions = HWY_ARCH_X86 != 0 && HWY_NATIVE_FMA != 0 && std::is_same_v<Stored, F16>;

template <class Stored>
struct Convert {
  using Floats = hwy::HWY_NAMESPACE::ScalableTag<float>;
  using Halves = hwy::HWY_NAMESPACE::Rebind<hwy::float16_t, Floats>;
  static constexpr Index lanes = hwy::HWY_NAMESPACE::MaxLanes(Floats());

  static void widen(const std::byte* bytes, float* to, Index count) {
    Index x = 0;
    if constexpr (has_instructions<Stored>) {
      const auto* from = reinterpret_cast<const hwy::float16_t*>(bytes);
      for (; x + lanes <= count; x += lanes) StoreU(PromoteTo(Floats(), LoadU(Halves(), from + x)), Floats(), to + x);
    }
    for (; x < count; ++x) to[x] = static_cast<float>(reinterpret_cast<const Stored*>(bytes)[x]);
  }

  static void narrow(const float* from, std::byte* bytes, Index count) {
    Index x = 0;
    if constexpr (has_instructions<Stored>) {
      auto* to = reinterpret_cast<hwy::float16_t*>(bytes);
      for (; x + lanes <= count; x += lanes) StoreU(DemoteTo(Halves(), LoadU(Floats(), from + x)), Halves(), to + x);
    }
    for (; x < count; ++x) reinterpret_cast<Stored*>(bytes)[x].bits = Stored(from[x]).bits;
  }

  static void round(float* row, Index count) {
    Index x = 0;
    if constexpr (has_instructions<Stored>) {
      for (; x + lanes <= count; x += lanes)
        StoreU(PromoteTo(Floats(), DemoteTo(Halves(), LoadU(Floats(), row + x))), Floats(), row + x);
    }
    for (; x < count; ++x) row[x] = as_stored<Stored>(row[x]);
  }
};

void choose_halves(Precision precision, HalfRows* rows) {
  if (precision == Precision::f16) *rows = {Convert<F16>::widen, Convert<F16>::narrow, Convert<F16>::round};
  if (precision == Precision::bf16) *rows = {Convert<Bf16>::widen, Convert<Bf16>::narrow, Convert<Bf16>::round};
}

}  // namespace
}  // namespace exastep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::cpu {

HWY_EXPORT(choose_halves);

HalfRows choose_half_rows(Precision precision) {
  HalfRows rows;
  HWY_DYNAMIC_DISPATCH(choose_halves)(precision, &rows);
  return rows;
}

}  // namespace exastep::cpu
#endif
