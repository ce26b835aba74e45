#include "tools/energy/clock_guard.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <fstream>
#include <set>

#include "app/record/json.hpp"
#include "base/cache_folder.hpp"
#include "base/output_file.hpp"

namespace exastep::clocks {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view schema = "exastep.clock-note/1";

/// The system drops it when its process ends, however that happens.
Handle<int, close_descriptor> lock_beside(fs::path note) {
  std::error_code shown_by_open;
  fs::create_directories(note.parent_path(), shown_by_open);
  note.replace_extension(".lock");
  const int descriptor = open(note.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0)
    throw InputError(fmt::format("{}: cannot write: {}; set EXASTEP_CACHE_DIR", note.string(), errno_text(errno)));
  Handle<int, close_descriptor> lock(descriptor);
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("another exastep is changing the settings of {}; wait for it to end", note.stem().string()));
  }
  return lock;
}

/// One setting that fails must not keep the other from returning.
void undo(ClockDevice& device, bool clock, std::optional<double> old_watts) {
  std::exception_ptr failure;
  try {
    if (clock) device.unlock_clock();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (old_watts) device.set_power_limit(*old_watts);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

ClockGuard::ClockGuard(ClockDevice& device, const fs::path& folder)
    : device_(device), note_(folder / (device.uuid() + ".json")), lock_(lock_beside(note_)) {
  if (!fs::exists(note_)) return;
  throw InputError(fmt::format(
      "a run that was killed has left {} changed; run exastep clocks --restore --allow-clock-changes", device.uuid()));
}

ClockGuard::~ClockGuard() {
  try {
    restore();
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(
        stderr,
        "exastep: the GPU's settings are still changed: %s; run exastep clocks --restore --allow-clock-changes\n",
        failure.what()));
  }
}

void ClockGuard::note(const Changes& changes) {
  write_file(note_,
             text_of({{"schema", schema}, {"unlock_clock", changes.clock}, {"power_limit_w", changes.old_watts}}));
}

void ClockGuard::apply(std::optional<int> mhz, std::optional<double> watts) {
  // Each change is noted before it is made, but counts for `restore` only if the device took it.
  if (mhz && mhz != mhz_) {
    if (!changes_.clock && device_.clock_is_set()) {
      throw InputError(
          "the GPU's clock has been set by someone else, and could not be put back; reset it, or use exastep clocks "
          "--measure");
    }
    if (!changes_.clock) note({true, changes_.old_watts});
    device_.lock_clock(*mhz);
    changes_.clock = true;
    mhz_ = mhz;
  }
  if (watts && watts != watts_) {
    const double old_watts = changes_.old_watts ? *changes_.old_watts : device_.power_limit();
    if (!changes_.old_watts) note({changes_.clock, old_watts});
    device_.set_power_limit(*watts);
    changes_.old_watts = old_watts;
    watts_ = watts;
  }
}

void ClockGuard::restore() {
  undo(device_, changes_.clock, changes_.old_watts);
  changes_ = {};
  mhz_.reset();
  watts_.reset();
  fs::remove(note_);
}

fs::path notes_folder() {
  const auto folder = cache_folder();
  if (!folder) throw InputError("there is no home folder to note the old settings in; set EXASTEP_CACHE_DIR");
  // A home folder may be shared by the machines of a cluster.
  return *folder / "clocks" / host_name();
}

std::vector<std::string> restore_all(const fs::path& folder,
                                     const std::function<std::unique_ptr<ClockDevice>(const std::string&)>& open) {
  std::error_code absent;
  std::vector<std::string> restored;
  for (const fs::path& note : std::set<fs::path>(fs::directory_iterator(folder, absent), fs::directory_iterator())) {
    if (note.extension() != ".json") continue;
    const auto lock = lock_beside(note);
    try {
      const Json json = Json::parse(std::ifstream(note));
      if (json.at("schema") != schema)
        throw InputError(note.string() + ": a later release wrote this; restore with that");
      undo(*open(note.stem()), json.at("unlock_clock"), json.at("power_limit_w").get<std::optional<double>>());
    } catch (const Json::exception&) {
      throw InputError(note.string() + ": this is damaged; reset the GPU with nvidia-smi -rgc and -pl, then remove it");
    }
    fs::remove(note);
    restored.push_back(note.stem());
  }
  return restored;
}

}  // namespace exastep::clocks
