// The GPU code in a file.
#pragma once

#include <filesystem>
#include <set>

#include "tools/profile/binary/cubin.hpp"

namespace exastep::profile::binary {

/// How many modules a GPU runs in which way.
struct Compatibility {
  std::size_t native = 0;
  std::size_t by_jit = 0;
  std::size_t missing = 0;

  /// "natively", "by JIT", "partly" or "not at all"
  [[nodiscard]] const char* verdict() const;
};

struct Inventory {
  /// The targets of each source file's code. The driver chooses for each by itself.
  std::vector<std::set<Target>> modules;
  std::vector<KernelCode> kernels;
  std::vector<std::string> warnings;

  [[nodiscard]] std::set<Target> targets() const;
  [[nodiscard]] Compatibility fit(int gpu) const;
};

/// Of a program, a library, an object file, a fat binary, a cubin or PTX. With a `gpu`, it lists only the kernels that
/// this would run. Throws InputError.
Inventory read_inventory(const std::filesystem::path& path, std::optional<int> gpu);

/// Lists the `top` kernels with the most spills, stack and registers.
std::string inventory_text(const Inventory& inventory, const std::vector<int>& gpus, std::size_t top);

}  // namespace exastep::profile::binary
