#pragma once

#include "tools/bench/collectives/team.hpp"
#include "tools/bench/job.hpp"

namespace exastep::bench {

/// nccl-tests' output. Making it is collective, and prints all above the rows.
class NcclTable {
 public:
  NcclTable(Job& job, const Team& team);

  void print(const Facts& row) const;

  /// Collective. Prints the footer and writes the file of -J, from the job's record.
  void finish() const;

 private:
  Job& job_;
  const Team& team_;
  std::optional<double> least_mean_;  ///< NCCL_TESTS_MIN_BW
  Table devices_;
};

}  // namespace exastep::bench
