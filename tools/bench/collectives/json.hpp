#pragma once

#include "tools/bench/job.hpp"

namespace exastep::bench {

struct NcclVerdict {
  Index wrong = 0;
  double mean_bandwidth = 0;
  std::optional<bool> is_fast_enough;
};

/// The file of nccl-tests' -J, in its format 3, with an empty `env`.
std::string nccl_json(const Job& job, const Table& devices, int nccl_version, const NcclVerdict& verdict);

}  // namespace exastep::bench
