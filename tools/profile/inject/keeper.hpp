#pragma once

namespace exastep::profile::trace {

/// Moves records from where they gather into the spool. If `last`, also those that are not complete.
using Drain = void (*)(bool last);

/// From now on the spool is written four times a second, at exit, and when a signal is about to end the process.
/// The spool must be open.
void keep_spool(Drain drain = nullptr);

}  // namespace exastep::profile::trace
