#pragma once

#include "tools/profile/binary/elf.hpp"
#include "tools/profile/binary/target.hpp"

namespace exastep::profile::binary {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
struct KernelCode {
  std::string name;  ///< Demangled.
  Target target;
  std::optional<std::uint32_t> registers{};
  std::uint64_t shared_bytes = 0;              ///< Static, with what the driver reserves.
  std::optional<std::uint32_t> stack_bytes{};  ///< For each thread: spills, and arrays that are indexed at run time.
  /// Stores and loads of spilled registers. Nothing if there is a stack and the compiler marks no spills.
  std::optional<std::uint32_t> spill_instructions{};
};
// NOLINTEND(readability-redundant-member-init)

/// Of a cubin by itself, which does not record a family.
Target target_of_cubin(const Elf& cubin);

/// Throws Damaged.
std::vector<KernelCode> kernels_of(const Elf& cubin, const Target& target);

}  // namespace exastep::profile::binary
