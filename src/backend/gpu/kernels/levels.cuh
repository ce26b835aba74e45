// One sweep's share of the walk kernel. A level takes the slices of the sweep before it one by one, and adds each to
// all the results that it is a term of. So it keeps sums, not neighbours, and their terms come in the oracle's order.
#pragma once

#include "backend/gpu/kernels/lane_row.cuh"

namespace exastep::cuda {

constexpr bool flat = signature.dims == 2;
constexpr int outer = signature.dims - 1;
constexpr int radius = signature.radius;
/// The rows of the warps above and below that a thread reads.
constexpr int rim_rows = flat ? 0 : radius;
/// In slices, of a level's result behind its input. Rows of other warps come one step late.
constexpr int lag = flat || signature.star ? radius : radius + 1;

/// A thread's nodes in a row in 2D, or a plane in 3D.
struct Slice {
  Row rows[thread_rows];
};

/// A row with the columns of the lanes beside it, if `is_wide`.
struct WideRow {
  Real nodes[lane_columns + 2 * radius] = {};

  EXASTEP_INLINE WideRow(Row row, bool is_wide) {
    EXASTEP_UNROLL
    for (int x = 0; x < lane_columns; ++x) nodes[radius + x] = row[x];
    EXASTEP_UNROLL
    for (int i = 0; i < radius; ++i) {
      if (!is_wide) break;
      const int lanes = 1 + i / lane_columns;
      nodes[radius - 1 - i] = __shfl_up_sync(all_lanes, row[lane_columns - 1 - i % lane_columns], lanes);
      nodes[radius + lane_columns + i] = __shfl_down_sync(all_lanes, row[i % lane_columns], lanes);
    }
  }

  EXASTEP_INLINE Real operator[](int column) const { return nodes[radius + column]; }
};

/// Where the warps of a block leave each other their first and last rows. The outer warps read rows that are of no use.
struct Rims {
  Row rows[walk_warps][2 * radius][warp_size];

  EXASTEP_INLINE void put(const Slice& slice) {
    EXASTEP_UNROLL
    for (int i = 0; i < radius; ++i) {
      rows[threadIdx.x / warp_size][i][threadIdx.x % warp_size] = slice.rows[i];
      rows[threadIdx.x / warp_size][radius + i][threadIdx.x % warp_size] = slice.rows[thread_rows - radius + i];
    }
  }

  /// `row` counts from the thread's first, and may lie outside its slice.
  [[nodiscard]] EXASTEP_INLINE Row row_of(const Slice& slice, int row) const {
    if (within(row, 0, thread_rows)) return slice.rows[row];
    const unsigned warp = (threadIdx.x / warp_size + (row < 0 ? walk_warps - 1 : 1)) % walk_warps;
    return rows[warp][row < 0 ? 2 * radius + row : row - thread_rows][threadIdx.x % warp_size];
  }
};

/// Of a user's stencil. `taps` lists those of one slice in storage order, and the last slice first.
class TapLevel {
 public:
  /// Returns the result that is `lag` behind. In 3D, `absorb` must follow once all warps have put their rims.
  EXASTEP_INLINE Slice take(const Operator<Real>& /*op*/, const Slice& input, unsigned /*counted*/, Real& /*squares*/) {
    newest_ = input;
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) add(row, WideRow(input.rows[row], flat), 0, flat ? depth : 1);
    const Slice result = sums_[0];
    if constexpr (flat) shift();
    return result;
  }

  EXASTEP_INLINE void absorb(const Operator<Real>& /*op*/, const Rims& rims) {
    EXASTEP_UNROLL
    for (int row = -radius; row < thread_rows + radius; ++row)
      add(row, WideRow(rims.row_of(newest_, row), !signature.star || within(row, 0, thread_rows)), 1, depth - 1);
    shift();
  }

 private:
  static constexpr int depth = lag + radius + 1;

  EXASTEP_INLINE void add(int row, const WideRow& values, int first_sum, int sums) {
    EXASTEP_UNROLL
    for (int i = 0; i < signature.taps; ++i) {
      const int sum = lag - taps[i].offset[outer];
      const int to_row = flat ? 0 : row - taps[i].offset[1];
      if (!within(sum, first_sum, sums) || !within(to_row, 0, thread_rows)) continue;
      Row& to = sums_[sum].rows[to_row];
      EXASTEP_UNROLL
      for (int x = 0; x < lane_columns; ++x) to[x] = fused(taps[i].weight, values[x + taps[i].offset[0]], to[x]);
    }
  }

  EXASTEP_INLINE void shift() {
    EXASTEP_UNROLL
    for (int sum = 0; sum < depth; ++sum) sums_[sum] = sum + 1 < depth ? sums_[sum + 1] : Slice{};
  }

  Slice newest_ = {};
  Slice sums_[depth] = {};
};

/// Of `update` in 3D, where the coefficients are uniform. Neighbours share each difference.
class DiffusionLevel {
 public:
  /// `counted` has a bit for each row whose squared residuals are to be added.
  EXASTEP_INLINE Slice take(const Operator<Real>& op, Slice input, unsigned counted, Real& squares) {
    const NodeEquation<Real> equation = uniform_equation(op, signature, constants_of<Real>(op));
    Slice result;
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      Real sum = squares;
      EXASTEP_UNROLL
      for (int x = 0; x < lane_columns; ++x) {
        const Real rise = input.rows[row][x] - newest_.rows[row][x];
        const Real residual = add_face(5, equation.weight[5], rise, unfinished_.rows[row][x]);
        result.rows[row][x] = relaxed(equation, newest_.rows[row][x], residual).value;
        unfinished_.rows[row][x] = rise;
        if (measure) sum = add_square(op, residual, sum);
      }
      if ((counted >> row & 1U) != 0) squares = sum;
    }
    newest_ = input;
    return result;
  }

  EXASTEP_INLINE void absorb(const Operator<Real>& op, const Rims& rims) {
    const NodeEquation<Real> equation = uniform_equation(op, signature, constants_of<Real>(op));
    const auto weight = [&](int side) { return equation.weight[side]; };
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      const WideRow u(newest_.rows[row], true);
      Row above = rims.row_of(newest_, row - 1);
      Row below = rims.row_of(newest_, row + 1);
      EXASTEP_UNROLL
      for (int x = 0; x < lane_columns; ++x) {
        const Real around[4] = {u[x - 1], u[x + 1], above[x], below[x]};
        const auto neighbour = [&](int side) { return around[side]; };
        const Real in_plane = add_faces(2, weight, u[x], neighbour, local_terms(signature, equation, u[x]));
        unfinished_.rows[row][x] = add_face(4, weight(4), unfinished_.rows[row][x], in_plane);
      }
    }
  }

 private:
  Slice newest_ = {};
  /// The newest slice's residuals, but for the term of the slice to come. Before `absorb`, its rise from the last one.
  Slice unfinished_ = {};
};

}  // namespace exastep::cuda
