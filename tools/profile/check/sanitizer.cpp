#include <unistd.h>

#include "base/file_text.hpp"
#include "tools/profile/check/sanitizer.hpp"
#include "tools/profile/temporary_folder.hpp"

namespace exastep::profile::check {
namespace {

constexpr const char* sanitizer = "compute-sanitizer";

/// The sanitizer would expand %p and the like.
std::string escaped(const std::string& path) {
  std::string text;
  for (const char letter : path) text.append(letter == '%' ? 2 : 1, letter);
  return text;
}

}  // namespace

void require_sanitizer(const std::string& program) {
  if (access(program.c_str(), X_OK) != 0 && !is_installed(program)) {
    throw InputError(program + ": cannot run it; check its name and PATH");
  }
  if (is_installed(sanitizer)) return;
  throw RunError("compute-sanitizer is not in PATH; add the CUDA toolkit's bin, or install cuda-sanitizer-api");
}

CheckedRun run_sanitizer(const std::string& tool, const std::vector<std::string>& words) {
  const TemporaryFolder folder(std::filesystem::temp_directory_path() / "log");
  const std::filesystem::path log = folder.path() / "log";
  std::vector<std::string> line{sanitizer, "--tool", tool, "--log-file", escaped(log.string())};
  for (const auto& [flag, value] : {
           std::pair{"--target-processes", "all"},
           {"--max-connections", "256"},  // Each rank of a machine needs a port.
           {"--launch-timeout", "0"},     // A program may read its input for long before it starts CUDA.
           {"--print-limit", "5000"},     // Each thread reports by itself, so one line soon fills the usual 100.
       }) {
    line.insert(line.end(), {flag, value});
  }
  // The program goes on after a bad access, so that other ranks do not hang; and an overrun reaches no neighbour.
  if (tool == "memcheck") line.insert(line.end(), {"--destroy-on-device-error", "kernel", "--padding", "32"});
  line.insert(line.end(), words.begin(), words.end());
  const Ending ending = run_to_end({line});
  return {ending, std::filesystem::exists(log) ? read_bytes(log) : ""};
}

}  // namespace exastep::profile::check
