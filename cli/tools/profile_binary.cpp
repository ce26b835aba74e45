#include <fmt/format.h>

#include "base/output_file.hpp"
#include "cli/tools/profile_arguments.hpp"
#include "tools/profile/records/records.hpp"

namespace exastep::cli {

ProfileRun declare_binary_profile(Options& options) {
  namespace binary = profile::binary;
  const auto gpu = std::make_shared<std::optional<int>>();
  const auto take_gpu = [=](const std::string& text) {
    const std::optional<binary::Target> target = binary::parse_target(text);
    if (!target) throw InputError(fmt::format("--arch {}: give a compute capability, such as sm_90 or 9.0", text));
    *gpu = target->architecture;
  };
  options.value("--arch", "sm_NN", take_gpu, "The GPU that --binary is to run on (the common ones)");
  options.needs("--arch", "--binary");
  return [=](const Communicator& self, const ProfileArguments& arguments) {
    if (arguments.out)
      throw InputError("--out keeps the export of a run, and --binary runs nothing; did you mean --json?");
    const std::vector<int> gpus = *gpu ? std::vector{**gpu} : std::vector{70, 75, 80, 86, 89, 90, 100, 103, 120};
    const binary::Inventory inventory = binary::read_inventory(arguments.binary, *gpu);
    for (const std::string& warning : inventory.warnings) notes_of(self)(arguments.binary.string() + ": " + warning);
    fmt::print("{}", inventory_text(inventory, gpus, arguments.top));
    if (arguments.record) {
      write_file(*arguments.record, profile::binary_record({arguments.line, describe_machine(self)}, inventory, gpus));
    }
    if (*gpu && inventory.fit(**gpu).missing == inventory.modules.size()) {
      throw Error(Status::not_achieved,
                  fmt::format("{0}: has no code for sm_{1}; compile it with -gencode arch=compute_{1},code=sm_{1}",
                              arguments.binary.string(), **gpu));
    }
  };
}

}  // namespace exastep::cli
