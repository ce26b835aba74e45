#pragma once

#include "cli/arguments.hpp"
#include "comm/session.hpp"

namespace exastep::cli {

/// Every rank runs a command, and rank 0 prints. Any exit status but 0 leaves as an Error.
void run(MpiSession& session, const Text& answer);
void run(MpiSession& session, SolveArguments arguments);
void run(MpiSession& session, JacobiArguments arguments);

/// Collective. Sets the time-out, and checks the split against the grid and the devices.
void apply_run_arguments(MpiSession& session, RunArguments& run, int dims);

/// Prints notes on rank 0's standard error.
std::function<void(const std::string&)> notes_of(const Communicator& world);

}  // namespace exastep::cli
