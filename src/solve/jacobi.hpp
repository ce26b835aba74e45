#pragma once

#include <functional>

#include "solve/model.hpp"
#include "solve/outputs.hpp"

namespace exastep {

struct JacobiOptions {
  Index iterations = 1000;
  Index norm_check_interval = 1;
  /// Called on every rank with the norm of every 100th sweep. If it is set, those sweeps are checked too.
  std::function<void(Index sweep, double norm)> print_norm;
  bool verify = true;
};

struct JacobiResult {
  JacobiRecord record;
  std::optional<std::string> not_verified;  ///< Why a check that was wanted could not be made.
  std::optional<std::string> mismatch;
};

/// Collective. Runs a problem from `jacobi_problem` and writes the outputs. On several ranks, rank 0 then repeats the
/// sweeps alone, and all rows are compared.
JacobiResult run_jacobi(Model& model, const JacobiOptions& options, const EngineSettings& settings,
                        const Outputs& outputs);

/// Collective. Describes the first node at which the two fields differ, or is NaN. Only rank 0 has `whole`.
std::optional<std::string> find_mismatch(Engine& spread, Engine* whole);

}  // namespace exastep
