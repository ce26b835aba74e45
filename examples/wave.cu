// A standing wave on a periodic square, with its own kernel, over any transport. It checks itself against the exact
// solution of the discrete equations.
//
//   mpirun -np 4 wave nccl        one GPU a rank
//   wave peer 4                   four GPUs in one process
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exastep/halo_exchange.hpp>
#include <stdexcept>

namespace {

using exastep::Region;
using Index = std::int64_t;

constexpr Index size = 1024;
constexpr int steps = 200;
constexpr double courant_squared = 0.25;
constexpr double kx = 2 * M_PI * 3 / size;
constexpr double ky = 2 * M_PI * 5 / size;

/// Rows `first_row` and on of the grid, with one halo node all round.
struct Slab {
  double* values;
  Index first_row;
  __device__ double& operator()(Index x, Index y) const { return values[(y - first_row + 1) * (size + 2) + x + 1]; }
};

struct Rectangle {
  Index x;
  Index y;
  Index columns;
  Index nodes;
};

template <class Action>
__global__ void each_node(Rectangle nodes, Action action) {
  const Index node = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (node < nodes.nodes) action(nodes.x + node % nodes.columns, nodes.y + node / nodes.columns);
}

__device__ double mode(Index x, Index y) {
  return sin(kx * static_cast<double>(x) + 1) * sin(ky * static_cast<double>(y) + 2);
}

struct Fill {
  Slab u;
  double amplitude;
  __device__ void operator()(Index x, Index y) const { u(x, y) = amplitude * mode(x, y); }
};

/// The next field replaces the one before.
struct Leapfrog {
  Slab now;
  Slab other;
  __device__ void operator()(Index x, Index y) const {
    const double laplacian = now(x - 1, y) + now(x + 1, y) + now(x, y - 1) + now(x, y + 1) - 4 * now(x, y);
    other(x, y) = 2 * now(x, y) - other(x, y) + courant_squared * laplacian;
  }
};

struct SumSquaredError {
  Slab u;
  double amplitude;
  double* sum;
  __device__ void operator()(Index x, Index y) const {
    const double error = u(x, y) - amplitude * mode(x, y);
    atomicAdd(sum, error * error);
  }
};

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

double* allocate(Index count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(double)));
  check(cudaMemset(memory, 0, count * sizeof(double)));
  return static_cast<double*>(memory);
}

template <class Action>
void launch(const exastep::HaloBlock& block, const Region& region, Action action) {
  const Index columns = region.hi[0] - region.lo[0];
  const Rectangle nodes{region.lo[0], region.lo[1], columns, columns * (region.hi[1] - region.lo[1])};
  if (nodes.nodes == 0) return;
  check(cudaSetDevice(block.gpu));
  each_node<<<(nodes.nodes + 255) / 256, 256, 0, static_cast<cudaStream_t>(block.stream)>>>(nodes, action);
  check(cudaGetLastError());
}

/// Returns the root mean square of the error.
double simulate(const char* transport, int blocks_each, int rank, int ranks) {
  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  std::vector<exastep::HaloBlock> blocks(blocks_each);
  std::vector<Slab> now;
  std::vector<Slab> other;
  std::vector<double*> sums;
  for (int i = 0; i < blocks_each; ++i) {
    const int number = rank * blocks_each + i;
    const Index first = size * number / ranks / blocks_each;
    const Index end = size * (number + 1) / ranks / blocks_each;
    exastep::HaloBlock& block = blocks[i];
    block.owned = {{0, first, 0}, {size, end, 1}};
    block.stored = {{-1, first - 1, 0}, {size + 1, end + 1, 1}};
    block.gpu = number % gpus;
    check(cudaSetDevice(block.gpu));
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    block.stream = stream;
    now.push_back({allocate((size + 2) * (end - first + 2)), first});
    other.push_back({allocate((size + 2) * (end - first + 2)), first});
    sums.push_back(allocate(1));
  }
  const exastep::HaloGrid grid{2, {size, size, 1}, {true, true, false}, 1, {sizeof(double)}};
  exastep::HaloExchange halos(MPI_COMM_WORLD, grid, blocks, transport);

  const double frequency =
      std::acos(1 - 2 * courant_squared * (std::pow(std::sin(kx / 2), 2) + std::pow(std::sin(ky / 2), 2)));
  for (int i = 0; i < blocks_each; ++i) {
    launch(blocks[i], blocks[i].stored, Fill{now[i], 1});
    launch(blocks[i], blocks[i].stored, Fill{other[i], std::cos(frequency)});
  }
  for (int step = 0; step < steps; ++step) {
    std::vector<void*> arrays;
    for (int i = 0; i < blocks_each; ++i) {
      for (const Region& edge : halos.edges(i)) launch(blocks[i], edge, Leapfrog{now[i], other[i]});
      arrays.push_back(other[i].values);
    }
    halos.begin(arrays);
    for (int i = 0; i < blocks_each; ++i) launch(blocks[i], halos.interior(i), Leapfrog{now[i], other[i]});
    halos.end();
    std::swap(now, other);
  }
  for (int i = 0; i < blocks_each; ++i) {
    launch(blocks[i], blocks[i].owned, SumSquaredError{now[i], std::cos(steps * frequency), sums[i]});
  }
  return std::sqrt(halos.all_reduce({sums.begin(), sums.end()}, 1)[0]) / size;
}

}  // namespace

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char* transport = count > 1 ? words[1] : "auto";
  double error = NAN;
  try {
    error = simulate(transport, count > 2 ? std::max(1, std::stoi(words[2])) : 1, rank, ranks);
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(stderr, "wave: %s\n", failure.what()));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  const bool right = error < 1e-10;
  if (rank == 0) std::printf("%s: error %.1e after %d steps: %s\n", transport, error, steps, right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
