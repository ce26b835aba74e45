// Four nodes along x in one register of AVX2, as backend/survey.hpp takes them.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>

#include "backend/survey.hpp"

// Not always inlined: the survey's templates are compiled for no instruction set, and so could not take that.
#define EXASTEP_AVX2 [[gnu::target("avx2")]] inline

namespace exastep {

/// Outside AVX2's code, a `__m256d` would be passed and aligned in another way than within it.
struct FourDoubles {
  using Raw [[gnu::vector_size(32), gnu::aligned(8)]] = double;
  Raw raw;

  FourDoubles() = default;
  EXASTEP_AVX2 explicit FourDoubles(double value) : raw(_mm256_set1_pd(value)) {}
  EXASTEP_AVX2 explicit FourDoubles(__m256d values) : raw(values) {}
};

/// All bits of a lane are set, or none.
struct FourTruths {
  FourDoubles bits;
};

EXASTEP_AVX2 FourDoubles operator+(const FourDoubles& a, const FourDoubles& b) { return FourDoubles(a.raw + b.raw); }
EXASTEP_AVX2 FourDoubles operator-(const FourDoubles& a, const FourDoubles& b) { return FourDoubles(a.raw - b.raw); }
EXASTEP_AVX2 FourDoubles operator*(const FourDoubles& a, const FourDoubles& b) { return FourDoubles(a.raw * b.raw); }
EXASTEP_AVX2 FourDoubles operator/(const FourDoubles& a, const FourDoubles& b) { return FourDoubles(a.raw / b.raw); }
EXASTEP_AVX2 FourTruths operator>(const FourDoubles& a, const FourDoubles& b) {
  return {FourDoubles(_mm256_cmp_pd(a.raw, b.raw, _CMP_GT_OQ))};
}
EXASTEP_AVX2 FourDoubles chosen(const FourTruths& condition, const FourDoubles& if_so, const FourDoubles& otherwise) {
  return FourDoubles(_mm256_blendv_pd(otherwise.raw, if_so.raw, condition.bits.raw));
}
EXASTEP_AVX2 FourDoubles size_of(const FourDoubles& value) {
  return FourDoubles(_mm256_andnot_pd(_mm256_set1_pd(-0.0), value.raw));
}
EXASTEP_AVX2 bool is_zero(const FourDoubles& value) {
  return _mm256_movemask_pd(_mm256_cmp_pd(value.raw, _mm256_setzero_pd(), _CMP_NEQ_UQ)) == 0;
}

struct FourNodes {
  using Value = FourDoubles;

  EXASTEP_AVX2 static Value load(const double* from) { return Value(_mm256_loadu_pd(from)); }
  EXASTEP_AVX2 static Value load(const float* from) { return Value(_mm256_cvtps_pd(_mm_loadu_ps(from))); }

  template <class Real>
  EXASTEP_AVX2 static Value slot(const Operator<Real>& op, const Signature& signature, Coefficient which,
                                 const Index* at, Index index) {
    const Slot<Real>& slot = op.slots[which];
    const SlotKind kind = signature.slots[which];
    if (kind == SlotKind::stored) return load(slot.values + index);
    if (kind == SlotKind::per_axis && slot.axis == 0) return load(slot.values + at[0]);
    if (kind != SlotKind::material) return Value(slot_at(op, signature, which, at, index));
    const unsigned char* each = slot.materials + index;
    return Value(
        _mm256_setr_pd(slot.values[each[0]], slot.values[each[1]], slot.values[each[2]], slot.values[each[3]]));
  }

  template <class Real>
  EXASTEP_AVX2 static FourTruths fixed_or(const Operator<Real>& op, const Signature& signature, Index index,
                                          bool otherwise) {
    const auto lane = [&](Index i) { return OneNode::fixed_or(op, signature, index + i, otherwise) ? -1L : 0L; };
    return {Value(_mm256_castsi256_pd(_mm256_setr_epi64x(lane(0), lane(1), lane(2), lane(3))))};
  }
};

}  // namespace exastep
#endif
