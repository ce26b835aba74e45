#include "base/process.hpp"
#include "cli/commands.hpp"

namespace exastep::cli {
namespace {

/// A command says how MPI must start, but only once MPI has started is it known which rank reports bad arguments.
Command command_or_complaint(const Words& line) {
  try {
    return parse_command(line);
  } catch (const Error& error) {
    return {[error](MpiSession&) { throw error; }};
  }
}

int run_program(const Words& line) {
  const Command command = command_or_complaint(line);
  MpiSession session(command.needs);
  try {
    if (!command.needs.left_to_child) session.check_launcher();
    share_cores(session.world());
    command.run(session);
    return static_cast<int>(Status::done);
  } catch (const PassedStatus& passed) {
    return passed.status;
  } catch (const std::exception& thrown) {
    const Error error = as_error(thrown);
    session.report(error);
    return static_cast<int>(error.status());
  }
}

}  // namespace
}  // namespace exastep::cli

int main(int count, char** words) {
  try {
    return exastep::cli::run_program({words, words + count});
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "exastep: %s\n", error.what()));  // MPI did not start.
    return static_cast<int>(exastep::Status::failure);
  }
}
