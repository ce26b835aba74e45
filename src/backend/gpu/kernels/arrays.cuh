// Converts arrays, and examines the inner nodes of a block. The signature is an argument, so that few are compiled.
#pragma once

#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

/// Calls `visit(node)` for this thread's share of a box.
template <class Visit>
EXASTEP_INLINE void for_own_nodes(const Range& box, Visit visit) {
  const auto columns = static_cast<unsigned>(box.hi[0] - box.lo[0]);
  const auto rows = static_cast<unsigned>(box.hi[1] - box.lo[1]);
  const unsigned nodes = columns * rows * static_cast<unsigned>(box.hi[2] - box.lo[2]);
  for (unsigned node = blockIdx.x * array_threads + threadIdx.x; node < nodes; node += gridDim.x * array_threads) {
    const Index at[3] = {box.lo[0] + node % columns, box.lo[1] + node / columns % rows,
                         box.lo[2] + node / columns / rows};
    visit(at);
  }
}

/// Each block leaves one result, which the host merges in order. So a run's sums are the same every time.
template <class Found>
EXASTEP_INLINE void publish(Found own, Found* results) {
  __shared__ double room[array_threads / 2 * sizeof(Found) / sizeof(double)];
  auto* passed = reinterpret_cast<Found*>(room);
  for (unsigned distance = array_threads / 2; distance > 0; distance /= 2) {
    if (threadIdx.x >= distance && threadIdx.x < 2 * distance) passed[threadIdx.x - distance] = own;
    __syncthreads();
    if (threadIdx.x < distance) own.merge(passed[threadIdx.x]);
    __syncthreads();
  }
  if (threadIdx.x == 0) results[blockIdx.x] = own;
}

EXASTEP_INLINE void widen(ValueRange& range, double value) {
  if (value - value == 0) {  // NOLINT(misc-redundant-expression): it is not for infinity and NaN
    range.merge(range_of(value));
  } else {
    range.is_sound = false;
  }
}

EXASTEP_INLINE char* place_of(const StridedArray& array, const Index* at) {
  return array.data +
         (at[0] * array.stride[0] + at[1] * array.stride[1] + at[2] * array.stride[2]) * array.format.bytes;
}

template <class Number>
EXASTEP_INLINE Number read_as(const char* place) {
  return *reinterpret_cast<const Number*>(place);
}

template <class One, class Two, class Four, class Eight>
EXASTEP_INLINE double read_whole(const char* place, int bytes) {
  if (bytes <= 2) return bytes == 1 ? read_as<One>(place) : read_as<Two>(place);
  return bytes == 4 ? static_cast<double>(read_as<Four>(place)) : static_cast<double>(read_as<Eight>(place));
}

EXASTEP_INLINE double read_number(const char* place, NumberFormat format) {
  using Kind = NumberFormat::Kind;
  if (format.kind == Kind::signed_whole) return read_whole<signed char, short, int, long>(place, format.bytes);
  if (format.kind == Kind::unsigned_whole)
    return read_whole<unsigned char, unsigned short, unsigned, unsigned long>(place, format.bytes);
  if (format.kind == Kind::bfloat) return static_cast<float>(read_as<Bf16>(place));
  if (format.bytes == 2) return static_cast<float>(read_as<F16>(place));
  return format.bytes == 4 ? read_as<float>(place) : read_as<double>(place);
}

EXASTEP_INLINE void write_number(char* place, NumberFormat format, double value) {
  const auto single = static_cast<float>(value);
  if (format.bytes == 8) {
    *reinterpret_cast<double*>(place) = value;
  } else if (format.bytes == 4) {
    *reinterpret_cast<float*>(place) = single;
  } else {
    *reinterpret_cast<unsigned short*>(place) =
        format.kind == NumberFormat::Kind::bfloat ? Bf16(single).bits : F16(single).bits;
  }
}

EXASTEP_INLINE double value_of_label(const Conversion& work, double label, ValueRange& range) {
  Index low = 0;
  for (Index high = work.label_count - 1; low < high;) {
    const Index middle = (low + high) / 2;
    if (work.labels[2 * middle] < label) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (work.labels[2 * low] != label) range.is_sound = false;
  return work.labels[2 * low + 1];
}

extern "C" __global__ void __launch_bounds__(array_threads)
    convert_array(const __grid_constant__ Conversion work, ValueRange* results) {
  ValueRange range;
  for_own_nodes(work.box, [&](const Index* at) {
    double value = read_number(place_of(work.from, at), work.from.format);
    if (work.label_count > 0) value = value_of_label(work, value, range);
    widen(range, value);
    value *= work.factor;
    // Adding 0 turns -0 into 0, whose inverse is the right infinity.
    write_number(place_of(work.to, at), work.to.format, work.inverts ? 1 / (value + 0.0) : value);
  });
  publish(range, results);
}

/// Four neighbouring digits of an exact sum, in registers. They take values of a range of 2^32 or more, so that few
/// terms cost an atomic addition.
class DigitWindow {
 public:
  EXASTEP_INLINE explicit DigitWindow(unsigned long long* total) : total_(total) {}

  EXASTEP_INLINE void add(double value) {
    if (value == 0) return;
    const ExactTerm term(value);
    if (term.first < first_ || term.first > first_ + 1) {
      flush();
      first_ = term.first > first_ ? term.first - 1 : term.first;
    }
    const bool is_low = term.first == first_;
    digits_[0] += is_low ? term.parts[0] : 0;
    digits_[1] += is_low ? term.parts[1] : term.parts[0];
    digits_[2] += is_low ? term.parts[2] : term.parts[1];
    digits_[3] += is_low ? 0 : term.parts[2];
  }

  EXASTEP_INLINE void flush() {
    EXASTEP_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (digits_[i] != 0) atomicAdd(total_ + first_ + i, static_cast<unsigned long long>(digits_[i]));
      digits_[i] = 0;
    }
  }

 private:
  unsigned long long* total_;
  int first_ = 0;
  long digits_[4] = {};
};

extern "C" __global__ void __launch_bounds__(array_threads, 2)
    examine_nodes(const __grid_constant__ Examination<Stored> work, InnerFindings* results) {
  const Operator<Real>& op = work.op;
  InnerFindings found;
  DigitWindow net_source(work.digits->net_source);
  DigitWindow gross_source(work.digits->gross_source);
  DigitWindow integral(work.digits->integral);
  for_own_nodes(work.box, [&](const Index* at) {
    const Index index = index_in(op, at);
    const double value = static_cast<Real>(work.field[index]);
    integral.add(value);
    widen(found.field, value);
    const Signature& signature = work.signature;
    const bool insulates = slot_at(op, signature, Coefficient::conductivity, at, index) > largest_double;
    if (!insulates) widen(found.conducting, value);
    if (is_fixed(op, signature, index)) {
      found.any_dirichlet = true;
      return;
    }
    const NodeEquation<double> equation = interior_equation_at<double>(op, signature, at);
    found.add_equation(equation, signature.dims);
    found.add_absorption(equation, value, 1);
    if (insulates) found.any_insulator = true;
    if (!signature.steady) return;
    const Neighbours<double, Stored> neighbours{work.field + index, op.stride};
    // The right-hand side is the residual if every free node were 0.
    found.right_hand_side.add(residual_of<Unfused>(signature, equation, 0.0, [&](int side) {
      return is_fixed(op, signature, index + offset_across(op.stride, side)) ? neighbours(side) : 0.0;
    }));
    found.add_residual(residual_of<Unfused>(signature, equation, value, neighbours), value, 1);
    found.magnitude.add(diagonal_of(equation, signature.dims) * value);
    net_source.add(equation.rhs);
    gross_source.add(equation.rhs < 0 ? -equation.rhs : equation.rhs);
  });
  net_source.flush();
  gross_source.flush();
  integral.flush();
  publish(found, results);
}

}  // namespace exastep::cuda
