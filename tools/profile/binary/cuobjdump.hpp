// Reads the GPU code in a file from what NVIDIA's cuobjdump prints of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "tools/profile/binary/target.hpp"

namespace exastep::profile::binary {

struct KernelCode {
  std::string name;  ///< Demangled.
  Target target;
  std::optional<std::uint32_t> registers;
  std::uint64_t shared_bytes = 0;            ///< Static, with what the driver reserves.
  std::optional<std::uint32_t> stack_bytes;  ///< For each thread: spills, and arrays that are indexed at run time.
  /// Stores and loads of spilled registers. Nothing if there is a stack and the compiler marks no spills.
  std::optional<std::uint32_t> spill_instructions;
};

/// One module's code for one target.
struct Image {
  Target target;
  std::vector<KernelCode> kernels;  ///< Of PTX, only the names.
  bool starts_member = false;       ///< Of an archive.
};

/// In the file's order. Spills are counted only with the option -elf, which is slow, since it prints every instruction.
/// Throws InputError with the cause alone if cuobjdump cannot read the file, and RunError if there is no cuobjdump.
std::vector<Image> dump_images(const std::filesystem::path& file, const std::vector<std::string>& options);

}  // namespace exastep::profile::binary
