#include "cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/devices.hpp"

namespace exastep::cli {
namespace {

/// Planning the halos takes time that grows with the square of this.
constexpr Index most_blocks_on_a_device = 64;

Point checked_split(const std::vector<Index>& given, int dims, Index devices) {
  const auto refuse = [&](const std::string& rule) {
    throw InputError(fmt::format("--split {}: {}", fmt::join(given, "x"), rule));
  };
  const bool flat = dims == 2 && given.size() == 3 && given[2] == 1;
  if (std::ssize(given) != dims && !flat) refuse(fmt::format("give {} numbers, x first, for a {}D grid", dims, dims));
  const Point split{given[0], given[1], dims == 3 ? given[2] : 1};
  const Index blocks = split[0] * split[1] * split[2];
  if (blocks % devices != 0) {
    refuse(fmt::format("{} ranks or devices cannot share {} block{} evenly; make the product a multiple of {}", devices,
                       blocks, blocks == 1 ? "" : "s", devices));
  }
  if (blocks > devices * most_blocks_on_a_device) {
    refuse(fmt::format("a device takes at most {} blocks; give fewer", most_blocks_on_a_device));
  }
  return split;
}

}  // namespace

void apply_run_arguments(MpiSession& session, RunArguments& run, int dims) {
  session.set_timeout(run.timeout_seconds);
  if (run.split.empty()) return;
  const Index devices = session.world().size() * std::ssize(open_devices(session.world(), run.settings));
  run.settings.split = checked_split(run.split, dims, devices);
}

std::function<void(const std::string&)> notes_of(const Communicator& world) {
  return [prints = world.is_root()](const std::string& note) {
    if (prints) fmt::print(stderr, "exastep: {}\n", note);
  };
}

}  // namespace exastep::cli
