#pragma once

#include <map>

#include "tools/bench/placement.hpp"

namespace exastep::bench {

/// The bytes that each network interface and InfiniBand port of this host has sent and received so far.
using Traffic = std::map<std::string, double>;

Traffic read_traffic();

/// Collective. Also names the GPU in the record's machine.
DataPath describe_path(Job& job, const std::vector<CpuBinding>& bindings, const Traffic& before);

}  // namespace exastep::bench
