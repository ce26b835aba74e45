// Find an overrun.
//
// This program runs without complaint, and its result is often right. Yet it touches memory that is not its own.
// The sanitizer names the line and the thread:
//
//   exastep course build overrun --debug
//   exastep profile --check -- course-build/overrun 67 23 1
//
// The debugger shows what that thread had in its variables. Put in the line, block and thread that you were told. It
// knows blockIdx only once it has stopped in a kernel. Each `continue` then leads to that thread's next row.
//
//   cuda-gdb --args course-build/overrun 67 23 1
//   (cuda-gdb) break overrun.cu:LINE
//   (cuda-gdb) run
//   (cuda-gdb) condition 1 blockIdx.x == X && blockIdx.y == Y && threadIdx.x == X && threadIdx.y == Y
//   (cuda-gdb) continue
//   (cuda-gdb) info locals
//   (cuda-gdb) info args
//
// TODO: Mend the kernel, so that each thread stays within the arrays.
//
//   exastep course check overrun
#include <course_gpu.hpp>

namespace {

constexpr int rows_per_thread = 4;

/// The arrays have `ny` periodic rows of `nx` floats, and no halos. The first and the last column are walls.
__global__ void sweep(const float* from, float* to, int nx, int ny) {
  const int column = 1 + static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int first = rows_per_thread * static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (column >= nx - 1 || first >= ny) return;
#ifdef COURSE_SOLUTION
  for (int row = first; row < first + rows_per_thread && row < ny; ++row) {
#else
  for (int row = first; row < first + rows_per_thread; ++row) {
#endif
    const std::size_t node = static_cast<std::size_t>(row) * nx + column;
    const std::size_t upper = static_cast<std::size_t>((row + ny - 1) % ny) * nx + column;
    const std::size_t lower = static_cast<std::size_t>((row + 1) % ny) * nx + column;
    to[node] = 0.25F * (from[node + 1] + from[node - 1] + from[lower] + from[upper]);
  }
}

float* sweeps(const course::Problem& problem, float* from, float* to) {
  const dim3 threads(32, 4);
  const dim3 grid(course::blocks_for(problem.nx - 2, 32), course::blocks_for(problem.ny, 4 * rows_per_thread));
  for (int done = 0; done < problem.sweeps; ++done) {
    sweep<<<grid, threads>>>(from, to, problem.nx, problem.ny);
    std::swap(from, to);
  }
  return from;
}

}  // namespace

int main(int count, char** words) { return course::run_on_one_gpu(count, words, sweeps); }
