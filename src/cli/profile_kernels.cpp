#include "cli/profile_arguments.hpp"

namespace exastep::cli {

ProfileRun declare_kernel_profile(Options& /*options*/) {
  return [](const Communicator&, const ProfileArguments&) { throw RunError("not built yet"); };
}

ProfileRun declare_binary_profile(Options& /*options*/) {
  return [](const Communicator&, const ProfileArguments&) { throw RunError("not built yet"); };
}

ProfileRun declare_reduce_lesson(Options& /*options*/) {
  return [](const Communicator&, const ProfileArguments&) { throw RunError("not built yet"); };
}

}  // namespace exastep::cli
