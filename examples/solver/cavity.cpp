// The lid-driven cavity at Re 100, by projection on a staggered grid. exastep finds the pressure and its gradient, and
// fills the halos. The result is held against Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982), tables I and II.
//   mpirun -n 3 ./cavity
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exastep/solver.hpp>

namespace {

constexpr int cells = 64;
constexpr double spacing = 1.0 / cells;
constexpr double viscosity = 0.01;
constexpr double step = 0.005;  // Below spacing^2 / (4 viscosity).
constexpr int steps = 3000;

/// A rank's rows, with one more layer all round. Element (i, j) is the cell, or the face to its left or below it.
class Array {
 public:
  explicit Array(const exastep::Region& stored)
      : first_row_(stored.lo[1]), values_((cells + 2) * (stored.hi[1] - stored.lo[1])) {}

  double& operator()(std::int64_t i, std::int64_t j) { return values_[(j - first_row_) * (cells + 2) + i + 1]; }
  double* data() { return values_.data(); }

 private:
  std::int64_t first_row_;
  std::vector<double> values_;
};

class Cavity {
 public:
  explicit Cavity(const exastep::SolverBlock& block)
      : first_(block.owned.lo[1]),
        end_(block.owned.hi[1]),
        halos_(MPI_COMM_WORLD, {2, {cells, cells, 1}, {}, 1, {sizeof(double), sizeof(double)}}, {block}),
        // Sides that are not named pass nothing, as walls do.
        pressure_(MPI_COMM_WORLD,
                  exastep::ProblemDescription().set("grid.cells", {cells, cells}).set("grid.size", {1, 1}), {block}),
        u_(block.stored),
        v_(block.stored),
        du_(block.stored),
        dv_(block.stored),
        source_(block.stored) {}

  void advance() {
    predict();
    fill_halos();
    for_each_cell(
        [&](int i, auto j) { source_(i, j) = (u_(i, j) - u_(i + 1, j) + v_(i, j) - v_(i, j + 1)) / spacing; });
    pressure_.solve(source_.data(), nullptr);
    pressure_.face_flux(0, du_.data());
    pressure_.face_flux(1, dv_.data());
    add_changes();
    fill_halos();
  }

  /// On the middle line across the flow: u at the height `at`, or v that far along.
  double velocity(bool is_u, double at) {
    const auto low = static_cast<int>(std::floor(at * cells - 0.5));
    const double share = at * cells - 0.5 - low;
    const int row = is_u ? low : cells / 2;
    double own = 0;
    if (first_ <= row && row < end_) {
      own = is_u ? (1 - share) * u_(cells / 2, row) + share * u_(cells / 2, row + 1)
                 : (1 - share) * v_(low, row) + share * v_(low + 1, row);
    }
    return halos_.all_reduce({&own}, 1).front();
  }

 private:
  template <class Visit>
  void for_each_cell(Visit visit) {
    for (std::int64_t j = first_; j < end_; ++j) {
      for (int i = 0; i < cells; ++i) visit(i, j);
    }
  }

  void add_changes() {
    for_each_cell([&](int i, auto j) {
      u_(i, j) += du_(i, j);
      v_(i, j) += dv_(i, j);
    });
  }

  /// Beyond a wall lies the mirror image that gives the fluid the wall's speed.
  void fill_halos() {
    halos_.begin({u_.data(), v_.data()});
    halos_.end();
    for (int i = 0; i < cells; ++i) {
      if (first_ == 0) u_(i, -1) = -u_(i, 0);
      if (end_ == cells) u_(i, cells) = 2 - u_(i, cells - 1);
    }
    for (std::int64_t j = first_; j < end_; ++j) {
      v_(-1, j) = -v_(0, j);
      v_(cells, j) = -v_(cells - 1, j);
    }
  }

  /// A forward Euler step without the pressure, by central differences.
  void predict() {
    const auto diffusion = [](Array& f, int i, auto j) {
      return viscosity * (f(i - 1, j) + f(i + 1, j) + f(i, j - 1) + f(i, j + 1) - 4 * f(i, j)) / spacing;
    };
    const auto uu = [&](int i, auto j) { return std::pow((u_(i, j) + u_(i + 1, j)) / 2, 2); };
    const auto vv = [&](int i, auto j) { return std::pow((v_(i, j) + v_(i, j + 1)) / 2, 2); };
    const auto uv = [&](int i, auto j) { return (u_(i, j - 1) + u_(i, j)) * (v_(i - 1, j) + v_(i, j)) / 4; };
    for_each_cell([&](int i, auto j) {
      du_(i, j) =
          i == 0 ? 0 : step / spacing * (diffusion(u_, i, j) + uu(i - 1, j) - uu(i, j) + uv(i, j) - uv(i, j + 1));
      dv_(i, j) =
          j == 0 ? 0 : step / spacing * (diffusion(v_, i, j) + vv(i, j - 1) - vv(i, j) + uv(i, j) - uv(i + 1, j));
    });
    add_changes();
  }

  std::int64_t first_;
  std::int64_t end_;
  exastep::HaloExchange halos_;
  exastep::Solver pressure_;
  Array u_;
  Array v_;
  Array du_;
  Array dv_;
  Array source_;
};

struct Reference {
  int point;  ///< Of 128 intervals.
  double velocity;
};
constexpr std::array<Reference, 15> ghia_u{{{7, -0.03717},
                                            {8, -0.04192},
                                            {9, -0.04775},
                                            {13, -0.06434},
                                            {22, -0.10150},
                                            {36, -0.15662},
                                            {58, -0.21090},
                                            {64, -0.20581},
                                            {79, -0.13641},
                                            {94, 0.00332},
                                            {109, 0.23151},
                                            {122, 0.68717},
                                            {123, 0.73722},
                                            {124, 0.78871},
                                            {125, 0.84123}}};
constexpr std::array<Reference, 15> ghia_v{{{8, 0.09233},
                                            {9, 0.10091},
                                            {10, 0.10890},
                                            {12, 0.12317},
                                            {20, 0.16077},
                                            {29, 0.17507},
                                            {30, 0.17527},
                                            {64, 0.05454},
                                            {103, -0.24533},
                                            {110, -0.22445},
                                            {116, -0.16914},
                                            {121, -0.10313},
                                            {122, -0.08864},
                                            {123, -0.07391},
                                            {124, -0.05906}}};

/// The greatest difference from the tables, as a share of the lid's speed.
double run(int rank, int ranks) {
  exastep::SolverBlock block;
  block.owned = {{0, cells * rank / ranks, 0}, {cells, cells * (rank + 1) / ranks, 1}};
  block.stored = {{-1, block.owned.lo[1] - 1, 0}, {cells + 1, block.owned.hi[1] + 1, 1}};
  Cavity cavity(block);
  for (int done = 0; done < steps; ++done) cavity.advance();
  double worst = 0;
  for (const bool is_u : {true, false}) {
    for (const auto& [point, expected] : is_u ? ghia_u : ghia_v) {
      const double found = cavity.velocity(is_u, point / 128.0);
      if (rank == 0) std::printf("%s at %.4f: %8.5f, Ghia %8.5f\n", is_u ? "u" : "v", point / 128.0, found, expected);
      worst = std::max(worst, std::abs(found - expected));
    }
  }
  return worst;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double worst = 1;
  try {
    worst = run(rank, ranks);
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (rank == 0) std::printf("greatest difference: %.2f%% of the lid's speed\n", 100 * worst);
  MPI_Finalize();
  return worst < 0.02 ? 0 : 1;
}
