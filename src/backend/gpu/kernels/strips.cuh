// Several 2D sweeps in one pass over memory, where coefficients are uniform and no boundary or fixed node is in reach.
//
// A warp walks down a strip of columns. Each lane holds `lane_columns` neighbours of the last two rows of every sweep
// in registers, and gets the columns beside them by shuffle. Each sweep spoils one more column at both edges, so
// strips overlap. Settings: sweeps, lane_columns.
#include "backend/gpu/kernels/lane_row.cuh"

namespace exastep::cuda {

constexpr int overlap = (sweeps + lane_columns - 1) / lane_columns * lane_columns;
constexpr int row_packets = lane_packets * warp_size;
constexpr int step_rows = strip_step_rows;
constexpr SlotKind source_kind = signature.slots.values[static_cast<int>(Coefficient::source)];
constexpr bool streams_source = source_kind == SlotKind::stored;
constexpr bool has_expression = source_kind == SlotKind::expression;

/// Streams a strip's rows through shared memory some steps ahead of their use, which costs no registers.
template <class Value>
class RowReader {
 public:
  static constexpr int stages = 3;
  using Buffer = PacketOf<Value>[stages][step_rows][row_packets];

  EXASTEP_INLINE RowReader(Buffer& buffer, const Value* first, Index stride, int rows, int lane)
      : buffer_(buffer), next_(first + lane * Packet::size), stride_(stride), rows_left_(rows), lane_(lane) {
    for (int stage = 0; stage < stages - 1; ++stage) request(stage);
  }

  /// Rows past the strip's end hold stale values, which reach no node that is written.
  EXASTEP_INLINE void read(Row (&rows)[step_rows]) {
    wait_for_copies<stages - 2>();
    __syncwarp();
    request(stage_ == 0 ? stages - 1 : stage_ - 1);
    EXASTEP_UNROLL
    for (int row = 0; row < step_rows; ++row) {
      EXASTEP_UNROLL
      for (int i = 0; i < lane_packets; ++i)
        rows[row].packets[i] = converted<Real>(buffer_[stage_][row][lane_ * lane_packets + i]);
    }
    stage_ = stage_ == stages - 1 ? 0 : stage_ + 1;
  }

 private:
  EXASTEP_INLINE void request(int stage) {
    EXASTEP_UNROLL
    for (int row = 0; row < step_rows; ++row) {
      EXASTEP_UNROLL
      for (int i = 0; i < lane_packets; ++i) {
        if (row < rows_left_)
          copy_ahead(&buffer_[stage][row][i * warp_size + lane_], next_ + i * warp_size * Packet::size);
      }
      next_ += stride_;
    }
    rows_left_ -= step_rows;
    end_group_of_copies();
  }

  Buffer& buffer_;
  const Value* next_;
  Index stride_;
  int rows_left_;
  int lane_;
  int stage_ = 0;
};

/// Updates the row `centre`, and adds its squared residuals to `squares`.
EXASTEP_INLINE Row sweep_row(const Operator<Real>& op, Row& above, Row& centre, Row& below, Row& source,
                             Real& squares) {
  const Real left = __shfl_up_sync(all_lanes, centre[lane_columns - 1], 1);
  const Real right = __shfl_down_sync(all_lanes, centre[0], 1);
  Row next;
  EXASTEP_UNROLL
  for (int x = 0; x < lane_columns; ++x) {
    const Real neighbours[4] = {x == 0 ? left : centre[x - 1], x == lane_columns - 1 ? right : centre[x + 1], above[x],
                                below[x]};
    ByCoefficient<Real> coefficients = constants_of<Real>(op);
    if (streams_source || has_expression) coefficients[Coefficient::source] = source[x];
    const Update<Real> result = update(signature, uniform_equation(op, signature, coefficients), centre[x],
                                       [&](int side) { return neighbours[side]; });
    next[x] = as_stored<Stored>(result.value);
    if (measure) squares = add_square(op, result.residual, squares);
  }
  return next;
}

/// A lane's sources for the rows in flight: one is read in each step, and used by every sweep.
struct SourceWindow {
  Row rows[sweeps + step_rows] = {};

  EXASTEP_INLINE void slide(RowReader<Real>& reader) {
    Row fresh[step_rows];
    reader.read(fresh);
    EXASTEP_UNROLL
    for (int row = 0; row < sweeps + step_rows; ++row)
      rows[row] = row < sweeps ? rows[row + step_rows] : fresh[row - sweeps];
  }
};

/// Of a lane's columns from `x` on. A sheet has room for what a strip reads beyond its lines.
EXASTEP_INLINE Row expression_row(const Operator<Real>& op, Index x, Index y, int sweep) {
  Row row;
  EXASTEP_UNROLL
  for (int column = 0; column < lane_columns; ++column) {
    const Index at[3] = {x + column, y, 0};
    row[column] = slot_at(op, signature, Coefficient::source, at, 0, sweep);
  }
  return row;
}

EXASTEP_INLINE void sweep_strip(const PassArguments<Stored>& pass, const Strip strip, Real (&squares)[sweeps]) {
  __shared__ RowReader<Real>::Buffer buffers[streams_source ? 2 : 1];
  const int lane = static_cast<int>(threadIdx.x);
  const Index stride = pass.op.stride[1];
  const Index first_read = strip.first - overlap - sweeps * stride;
  const int rows_read = strip.rows + 2 * sweeps;
  const bool writes = static_cast<unsigned>(lane * lane_columns - overlap) < static_cast<unsigned>(strip.columns);

  RowReader<Stored> field(reinterpret_cast<RowReader<Stored>::Buffer&>(buffers[0]), pass.in + first_read, stride,
                          rows_read, lane);
  RowReader<Real> sources(buffers[streams_source ? 1 : 0], pass.op.slots[Coefficient::source].values + first_read,
                          stride, streams_source ? rows_read : 0, lane);
  SourceWindow window;
  Row above[sweeps] = {};
  Row centre[sweeps] = {};
  Stored* out = pass.out + first_read - sweeps * stride + lane * lane_columns;

  // `newest` is the first row read in this step, counted from the first row written. Each sweep lags one row.
  _Pragma("unroll 1") for (int newest = -sweeps; newest < strip.rows + sweeps; newest += step_rows) {
    const auto is_written = [&](int row) { return static_cast<unsigned>(row) < static_cast<unsigned>(strip.rows); };
    Row rows[step_rows];
    field.read(rows);
    if (streams_source) window.slide(sources);

    EXASTEP_UNROLL
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      EXASTEP_UNROLL
      for (int row = 0; row < step_rows; ++row) {
        Real sum = squares[sweep];
        Row source = has_expression ? expression_row(pass.op, strip.x - overlap + Index{lane} * lane_columns,
                                                     strip.y + newest + row - sweep - 1, sweep)
                                    : window.rows[sweeps + row - sweep - 1];
        const Row next = sweep_row(pass.op, above[sweep], centre[sweep], rows[row], source, sum);
        if (is_written(newest + row - sweep - 1)) squares[sweep] = sum;
        above[sweep] = centre[sweep];
        centre[sweep] = rows[row];
        rows[row] = next;
      }
    }

    EXASTEP_UNROLL
    for (int row = 0; row < step_rows; ++row) {
      EXASTEP_UNROLL
      for (int i = 0; i < lane_packets; ++i) {
        if (writes && is_written(newest + row - sweeps)) store_packet(out + i * Packet::size, rows[row].packets[i]);
      }
      out += stride;
    }
  }
  EXASTEP_UNROLL
  for (Real& sum : squares) sum = writes ? sum : 0;
}

/// A block is one warp, so the compiler knows that all lanes loop alike and keeps the counters in uniform registers.
extern "C" __global__ void __launch_bounds__(warp_size, min_blocks)
    sweep_strips(const __grid_constant__ PassArguments<Stored> pass, const Strip* strips) {
  Real squares[sweeps] = {};
  sweep_strip(pass, strips[blockIdx.x], squares);
  if (measure) {
    __shared__ BlockSums<1> sums;
    EXASTEP_UNROLL
    for (int sweep = 0; sweep < sweeps; ++sweep) sums.add(sweep, squares[sweep]);
    sums.publish(pass);
  }
#if __CUDA_ARCH__ >= 900
  // This kernel may start beside the pass's tile kernel. Ending after it keeps the stream in order.
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace exastep::cuda
