#include <fmt/format.h>

#include "cli/commands.hpp"

namespace exastep::cli {

void run(MpiSession& session, const Text& answer) {
  if (session.world().is_root()) fmt::print("{}", answer.text);
}

namespace {

Status run_program(const std::vector<std::string>& words) {
  MpiSession session;
  try {
    session.check_launcher();
    share_cores(session.world());
    std::visit([&](const auto& arguments) { run(session, arguments); }, parse_arguments(words));
    return Status::done;
  } catch (const std::exception& thrown) {
    const Error error = as_error(thrown);
    session.report(error);
    return error.status();
  }
}

}  // namespace
}  // namespace exastep::cli

int main(int count, char** words) {
  try {
    return static_cast<int>(exastep::cli::run_program({words, words + count}));
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "exastep: %s\n", error.what()));  // MPI did not start.
    return static_cast<int>(exastep::Status::failure);
  }
}
