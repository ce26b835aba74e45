// The traced process's side of the spool. Any thread may call these, also while the process exits.
#pragma once

#include <string_view>

#include "tools/profile/inject/spool_format.hpp"

namespace exastep::profile::trace {

/// Opens this process's file on the first call. False if it cannot, or in the child of a fork: nothing else here may be
/// called then.
bool spool_is_open();

std::uint32_t spool_name(std::string_view text);
void spool(EntryType type, const Event& event);
void spool_problem(std::string_view text);

/// Hands what has gathered to the system, where it outlives a crash.
void flush_spool();

/// The clock of CUPTI's records.
std::int64_t now_ns();

/// Moves records from where they gather into the spool. If `last`, also those that are not complete.
using Drain = void (*)(bool last);

/// From now on the spool is written four times a second, at exit, and when a signal is about to end the process.
/// The spool must be open.
void start_flusher(Drain drain = nullptr);

}  // namespace exastep::profile::trace
