// The lines printed here are those of NVIDIA's multi-gpu-programming-models, which users' scripts parse.
#include <fmt/format.h>

#include <cmath>

#include "backend/backends.hpp"
#include "cli/commands.hpp"
#include "solve/jacobi.hpp"
#include "solve/jacobi_problem.hpp"

namespace exastep::cli {
namespace {

/// Without a launcher the layout is that of the single_gpu variant, and with one that of the mpi variant.
void print_result(const JacobiRecord& record, const JacobiArguments& arguments, bool launched) {
  const Index nx = record.run.points[0];
  const Index ny = record.run.points[1];
  const int ranks = record.run.machine.ranks;
  const double seconds = record.run.seconds;
  const std::optional<double> serial = ranks == 1 ? seconds : record.one_rank_seconds;
  if (arguments.csv) {
    fmt::print("{}, {}, {}, {}, {}, ", launched ? "mpi" : "single_gpu", nx, ny, arguments.iterations,
               arguments.norm_check_interval);
    if (launched) {
      fmt::print("{}, 1, {:f}, {:f}\n", ranks, seconds, serial.value_or(std::nan("")));
    } else {
      fmt::print("{:f}\n", seconds);
    }
  } else if (!launched) {
    fmt::print("{}x{}: 1 GPU: {:8.4f} s\n", ny, nx, seconds);
  } else if (serial) {
    fmt::print("Num GPUs: {}.\n{}x{}: 1 GPU: {:8.4f} s, {} GPUs: {:8.4f} s, speedup: {:8.2f}, efficiency: {:8.2f} \n",
               ranks, ny, nx, *serial, ranks, seconds, *serial / seconds, *serial / (ranks * seconds) * 100);
  } else {
    fmt::print("Num GPUs: {}.\n{}x{}: {} GPUs: {:8.4f} s\n", ranks, ny, nx, ranks, seconds);
  }
}

}  // namespace

void run(const MpiSession& session, JacobiArguments arguments) {
  const Communicator& world = session.world();
  EngineSettings& settings = arguments.run.settings;
  settings.precision = arguments.run.precision.value_or(Precision::f32);
  Problem problem;
  world.agree([&] { problem = jacobi_problem(arguments.nx, arguments.ny, arguments.initial, settings.precision); });
  arguments.run.outputs.check(world);
  Model model(world, problem, settings);

  JacobiOptions options{arguments.iterations, arguments.norm_check_interval, {}, arguments.verify};
  if (!arguments.csv) {
    const Box array = jacobi_array(problem);
    if (world.is_root()) {
      fmt::print("Jacobi relaxation: {} iterations on {} x {} mesh with norm check every {} iterations\n",
                 arguments.iterations, array.extent(1), array.extent(0), arguments.norm_check_interval);
    }
    options.print_norm = [&](Index sweep, double norm) {
      if (!world.is_root()) return;
      fmt::print("{:5}, {:.6f}\n", sweep, norm);
      static_cast<void>(std::fflush(stdout));
    };
  }

  const JacobiResult result = run_jacobi(model, options, settings, arguments.run.outputs);
  if (result.mismatch)
    throw Error(Status::not_achieved, *result.mismatch + "; check the MPI and the hardware, and report this");
  if (!world.is_root()) return;
  if (result.not_verified) fmt::print(stderr, "exastep: the result was not verified: {}\n", *result.not_verified);
  // The original's lines speak of GPUs whatever ran.
  if (settings.backend == "auto" && !result.record.run.machine.gpu) {
    fmt::print(stderr, "exastep: this ran on the CPU: {}\n", cuda_obstacle().value_or("some ranks have no GPU"));
  }
  print_result(result.record, arguments, session.launched());
}

}  // namespace exastep::cli
