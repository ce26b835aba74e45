#pragma once

#include <functional>

#include "app/run/outputs.hpp"
#include "model/model.hpp"

namespace exastep {

/// The functions are called on every rank.
struct JacobiOptions {
  Index iterations = 1000;
  Index norm_check_interval = 1;
  bool verify = true;
  /// Once the input is accepted, and the first run set up.
  std::function<void()> announce;
  /// With the norm of every 100th sweep. If it is set, those sweeps are checked too.
  std::function<void(Index sweep, double norm)> print_norm;
  std::function<void(const std::string&)> note;
};

struct JacobiResult {
  JacobiRecord record;
  std::optional<std::string> mismatch;
};

/// Collective. Runs a problem from `jacobi_problem` and writes the outputs. On several devices, one then repeats the
/// sweeps alone, and all rows are compared.
///
/// The transport "all" runs each that can, and compares each. The first prints norms and writes fields, and the record
/// has the figures of the fastest.
JacobiResult run_jacobi(const Communicator& group, const Problem& problem, const JacobiOptions& options,
                        const RunSettings& settings, const Outputs& outputs);

}  // namespace exastep
