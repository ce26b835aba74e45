#include "app/record/machine.hpp"

#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "mpi/session.hpp"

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

/// Podman tells a container its image's, and Apptainer keeps that of the image it was built from. Docker has no way.
std::optional<std::string> container_digest() {
  if (auto given = environment("EXASTEP_CONTAINER_DIGEST")) return given;
  constexpr std::size_t digits = 64;
  for (const auto& [path, key] : {std::pair{"/run/.containerenv", "imageid="},
                                  std::pair{"/.singularity.d/labels.json", "org.opencontainers.image.base.digest"}}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      const std::size_t end = line.rfind('"');
      if (line.find(key) == std::string::npos || end == std::string::npos || end < digits) continue;
      const std::string digest = line.substr(end - digits, digits);
      if (digest.find_first_not_of("0123456789abcdef") == std::string::npos) return "sha256:" + digest;
    }
  }
  return std::nullopt;
}

}  // namespace

Machine describe_machine(const Communicator& group) {
  static const std::optional<std::string> cpu = cpu_model();  // The kernel takes milliseconds to write that file.
  return {cpu, std::nullopt, std::nullopt, mpi_library(), container(), container_digest(), group.size()};
}

}  // namespace exastep
