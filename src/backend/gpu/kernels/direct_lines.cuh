// The direct method's steps on lines. The products run on the tensor cores, and fold their inputs or outputs on the
// way, which a library's product could not. It uses no settings.
#include "backend/direct/elimination_steps.hpp"
#include "backend/direct/mode_steps.hpp"
#include "backend/gpu/kernels/warps.cuh"

namespace exastep::cuda {

using direct::Fold;
using direct::Product;

/// The tensor cores multiply pieces of 8 rows, or 8 lines, by 4 columns. A thread holds the element whose row or line
/// is its lane / 4, and whose column is the remainder. Of a piece's sums it has that row, and lines 2 * remainder and
/// next.
constexpr int piece_size = 8;
constexpr int piece_depth = 4;
/// A warp has this many pieces each way, in both halves of the matrix, and a block two by two warps.
constexpr int warp_pieces = 4;
constexpr int step_pieces = Product::depth_unit / piece_depth;
static_assert(product_tile == Product::row_unit && product_tile == 2 * warp_pieces * piece_size);

/// Adds the products of two pieces of the matrix, one above the other, and one of the lines.
EXASTEP_INLINE void add_products(double upper, double lower, double input, double* upper_sums, double* lower_sums) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper_sums[0]), "+d"(upper_sums[1]), "+d"(lower_sums[0]), "+d"(lower_sums[1])
      : "d"(upper), "d"(lower), "d"(input));
#else
  // NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes them
  const auto add = [&](double factor, double* sums) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(factor), "d"(input));
#else
    const auto first_line = static_cast<int>(threadIdx.x % piece_depth * 2);
    EXASTEP_UNROLL
    for (int column = 0; column < piece_depth; ++column) {
      const double own = __shfl_sync(all_lanes, factor, column, piece_depth);
      EXASTEP_UNROLL
      for (int i = 0; i < 2; ++i)
        sums[i] = fma(own, __shfl_sync(all_lanes, input, (first_line + i) * piece_depth + column), sums[i]);
    }
#endif
  };
  add(upper, upper_sums);
  add(lower, lower_sums);
#endif
}

/// One step's operands: by half, by piece of the depth, and by place. The places are a tile's, or a thread's two.
template <int Places>
struct Operands {
  double matrix[2][step_pieces][Places];
  double inputs[2][step_pieces][Places];
};

/// Calls `visit(one, other)` for all pairs below those counts, unrolled so that arrays stay in registers.
template <int First, int Second, class Visit>
EXASTEP_INLINE void for_pairs(Visit visit) {
  EXASTEP_UNROLL
  for (int one = 0; one < First; ++one) {
    EXASTEP_UNROLL
    for (int other = 0; other < Second; ++other) visit(one, other);
  }
}

/// A block takes a tile of rows and lines. While it multiplies one step, it loads the next into registers.
extern "C" __global__ void __launch_bounds__(product_threads, 2)
    multiply_lines(const __grid_constant__ Product product) {
  // NOLINTBEGIN(bugprone-dynamic-static-initializers): they have no initialisers
  __shared__ Operands<product_tile * piece_depth> tiles[2];
  __shared__ Index starts[2][product_tile];  // Of the lines' inputs, and of their outputs.
  // NOLINTEND(bugprone-dynamic-static-initializers)
  const auto thread = static_cast<int>(threadIdx.x);
  const auto row_tiles = static_cast<unsigned>(product.padded_rows() / product_tile);
  const Index first_row = Index{blockIdx.x % row_tiles} * product_tile;
  const Index first_line = Index{blockIdx.x / row_tiles} * product_tile;
  const Index own_line = first_line + thread % product_tile;
  starts[thread / product_tile][thread % product_tile] =
      product.start_of(own_line < product.lines ? own_line : product.lines - 1,
                       thread < product_tile ? product.inputs : product.outputs);
  __syncthreads();

  constexpr int place_rows = product_threads / piece_depth;
  const int place = thread / piece_depth;
  const double* from[2] = {product.from + starts[0][place], product.from + starts[0][place + place_rows]};
  const double* matrix = product.matrix + product.entry(0, first_row + place, thread % piece_depth);
  Operands<2> next;
  const auto load = [&](Index first_column) {
    for_pairs<step_pieces, 2>([&](int piece, int i) {
      const Index first = first_column + piece * piece_depth;
      const Index column = first + thread % piece_depth < product.depth() ? first + thread % piece_depth : 0;
      next.inputs[0][piece][i] = __ldg(from[i] + column * product.stride);
      next.inputs[1][piece][i] = __ldg(from[i] + product.second_input(column) * product.stride);
      const double* own = matrix + i * place_rows * product.padded_depth() + first * Product::row_group;
      next.matrix[0][piece][i] = __ldg(own);
      next.matrix[1][piece][i] = __ldg(own + product.entries() / 2);
    });
  };

  const int lane = thread % warp_size;
  const int warp_row = thread / warp_size % 2 * warp_pieces * piece_size;
  const int warp_line = thread / warp_size / 2 * warp_pieces * piece_size;
  double sums[2][warp_pieces][warp_pieces][2] = {};
  load(0);
  for (Index column = 0; column < product.depth(); column += Product::depth_unit) {
    auto& tile = tiles[column / Product::depth_unit % 2];
    for_pairs<step_pieces, 2>([&](int piece, int i) {
      product.mix_if(Fold::inputs, next.inputs[0][piece][i], next.inputs[1][piece][i]);
      EXASTEP_UNROLL
      for (int half = 0; half < 2; ++half) {
        tile.matrix[half][piece][thread + i * product_threads] = next.matrix[half][piece][i];
        tile.inputs[half][piece][thread + i * product_threads] = next.inputs[half][piece][i];
      }
    });
    __syncthreads();
    if (column + Product::depth_unit < product.depth()) load(column + Product::depth_unit);
    for_pairs<step_pieces, 2>([&](int piece, int half) {
      const double* factors = tile.matrix[half][piece] + warp_row * piece_depth + lane;
      const double* inputs = tile.inputs[half][piece] + warp_line * piece_depth + lane;
      for_pairs<warp_pieces / 2, warp_pieces>([&](int pair, int across) {
        add_products(factors[2 * pair * warp_size], factors[(2 * pair + 1) * warp_size], inputs[across * warp_size],
                     sums[half][2 * pair][across], sums[half][2 * pair + 1][across]);
      });
    });
  }

  for_pairs<warp_pieces, 2 * warp_pieces>([&](int down, int each) {
    const Index row = first_row + warp_row + down * piece_size + lane / piece_depth;
    const int line = warp_line + each / 2 * piece_size + lane % piece_depth * 2 + each % 2;
    if (row >= product.rows() || first_line + line >= product.lines) return;
    double first = sums[0][down][each / 2][each % 2];
    double second = sums[1][down][each / 2][each % 2];
    product.mix_if(Fold::outputs, first, second);
    double* to = product.to + starts[1][line];
    to[row * product.stride] = first;
    if (product.second_output(row) < product.outputs) to[product.second_output(row) * product.stride] = second;
  });
}

extern "C" __global__ void __launch_bounds__(line_threads) tabulate_modes(const direct::Tabulation tabulation) {
  const Index number = Index{blockIdx.x} * line_threads + threadIdx.x;
  if (number < tabulation.shape.outputs) tabulation.run(number);
}

/// Eight blocks leave each thread 128 registers, from which a longer stretch would spill.
extern "C" __global__ void __launch_bounds__(line_threads, 8)
    solve_lines(const __grid_constant__ direct::LineSystems systems, double* marks) {
  constexpr int stretch = 12;
  const Index line = Index{blockIdx.x} * line_threads + threadIdx.x;
  const bool has_line = line < systems.lines;
  direct::LineSolver<1> solver(systems, has_line ? line : 0, 1);
  // The whole warp takes a mean off, or one thread would outlast all the others.
  const unsigned levelled = __ballot_sync(all_lanes, has_line && solver.loses_mean(0));
  const auto take_off_means = [&](bool of_loads) {
    const Index lane = threadIdx.x % warp_size;
    __syncwarp();
    for (unsigned left = levelled; left != 0; left &= left - 1) {
      direct::take_off_mean(systems, line - lane + __ffs(static_cast<int>(left)) - 1, of_loads, lane, warp_size,
                            [](double sum) { return warp_sum(sum); });
    }
    __syncwarp();
  };
  take_off_means(true);
  if (has_line) solver.solve_by_stretches<stretch>(marks);
  take_off_means(false);
}

}  // namespace exastep::cuda
