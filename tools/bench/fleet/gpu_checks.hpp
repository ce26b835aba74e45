#pragma once

#include "tools/bench/job.hpp"

namespace exastep::bench {

/// Collective. Tests each GPU that any rank sees, once, and a host's GPUs one after another. The rows have `host`,
/// `subject` (the GPU), `check`, `value`, and a `fault` in words where there is one. They are not yet judged.
/// Only those of one `kind`, such as copies over NVLink, can be compared.
Table read_gpus(Job& job, double load_seconds);

}  // namespace exastep::bench
