#include "results/machine.hpp"

#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "comm/session.hpp"

namespace exastep {
namespace {

std::optional<std::string> cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return std::nullopt;
}

std::optional<std::string> container() {
  for (const char* variable : {"APPTAINER_NAME", "SINGULARITY_NAME"}) {
    if (const auto image = environment(variable)) return "apptainer " + *image;
  }
  std::error_code unknown;
  if (std::filesystem::exists("/run/.containerenv", unknown)) return "podman";
  if (std::filesystem::exists("/.dockerenv", unknown)) return "docker";
  return std::nullopt;
}

}  // namespace

Machine describe_machine(const Communicator& group) {
  return {cpu_model(), std::nullopt, std::nullopt, mpi_library(), container(), group.size()};
}

}  // namespace exastep
