#pragma once

#include <filesystem>

#include "tools/plan/links.hpp"
#include "tools/plan/rates.hpp"

namespace exastep::plan {

/// Where the ranks of a file's benchmarks ran.
enum class Locality { as_recorded, within, between };

struct FinishedSolve {
  std::string file;
  std::string problem;  ///< Its file's name, without the folder.
  std::string method;
  Point points{1, 1, 1};
  double iterations = 0;
};

/// All that the user's files say.
struct Evidence {
  std::vector<RateSample> rates;
  std::vector<FinishedSolve> solves;
  std::map<std::string, Fabric> on_host;  ///< By transport, with buffers in host memory.
  std::map<std::string, Fabric> on_gpu;   ///< By transport, with buffers on GPUs.
  std::vector<ReductionSample> reductions;
  std::vector<std::string> assumptions;
  std::vector<std::string> warnings;

  /// Throws InputError for a file that cannot be read. One that says nothing of use gives a warning.
  void read(const std::filesystem::path& path, Locality locality);
};

/// The `test` of the runs that `plan --measure` writes.
constexpr const char* rounds_test = "rounds";

}  // namespace exastep::plan
