// The traced process's side of the spool. Any thread may call these, also while the process exits.
#pragma once

#include <string_view>

#include "tools/profile/inject/spool_format.hpp"

namespace exastep::profile::trace {

/// Opens this process's file on the first call. False if it cannot, or in the child of a fork: nothing else here may be
/// called then.
bool spool_is_open();

std::uint32_t spool_name(std::string_view text);
void spool(Says says, const Event& event);
void spool_problem(std::string_view text);

/// Hands what has gathered to the system, where it outlives a crash.
void flush_spool();

/// The clock of CUPTI's records.
std::int64_t now_ns();

}  // namespace exastep::profile::trace
