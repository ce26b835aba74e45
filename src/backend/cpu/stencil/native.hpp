#pragma once

#include <memory>

#include "stencil/program.hpp"

namespace exastep::cpu {

/// A stage's code as the processor's own instructions, which keep its values in registers.
struct NativeCode {
  /// Of a block, which is what it works in, unless it is narrow.
  static constexpr Index vectors = 4;

  /// Along one row, in bytes. The operands are an Assembly's results and leaves. No block starts after `last`, so that
  /// the final one can overlap the one before it. What the leading operands have `ahead` is fetched for later.
  void (*run)(const void* const* operands, Index from, Index to, Index last, Index ahead, void* spills) = nullptr;
  std::shared_ptr<void> memory;
  Index spill_bytes = 0;  ///< For the values that do not fit the registers.
};

enum class NativeForm {
  plain,
  streaming,  ///< The results go past the caches, and their vectors must be aligned.
  narrow,     ///< A block is one vector.
};

/// It has no `run` unless this is an x86-64 with AVX2 or AVX-512, the build has Xbyak, the system lets a process write
/// code, and the code is a VectorCode.
NativeCode native_code(const stencil::Program& program, const stencil::Code& code, Index vector_bytes, NativeForm form);

}  // namespace exastep::cpu
