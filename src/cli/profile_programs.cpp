#include "cli/profile_arguments.hpp"

namespace exastep::cli {

ProfileRun declare_trace_profile(Options& /*options*/) {
  return [](const Communicator&, const ProfileArguments&) { throw RunError("not built yet"); };
}

ProfileRun declare_check_profile(Options& /*options*/) {
  return [](const Communicator&, const ProfileArguments&) { throw RunError("not built yet"); };
}

bool is_program_profile(const std::filesystem::path& /*file*/) { return false; }

}  // namespace exastep::cli
