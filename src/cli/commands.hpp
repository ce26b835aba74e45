#pragma once

#include "cli/arguments.hpp"
#include "comm/session.hpp"

namespace exastep::cli {

/// Every rank runs a command, and rank 0 prints. Any exit status but 0 leaves as an Error.
void run(const MpiSession& session, const Text& answer);
void run(const MpiSession& session, SolveArguments arguments);
void run(const MpiSession& session, JacobiArguments arguments);

}  // namespace exastep::cli
