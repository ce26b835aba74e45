#pragma once

#include <map>
#include <optional>
#include <string>

#include "backend/gpu/cuda/compilation.hpp"

namespace exastep::gpu {

/// Through NVRTC, which needs no GPU.
Binary compile(const Compilation& compilation);

/// The files that the preprocessor opens, without the source and the headers in memory. Nothing if NVRTC refuses the
/// options. It borrows the standard output meanwhile, so no other thread may print.
std::optional<std::vector<std::string>> included_files(Compilation compilation);

/// "NVRTC 13.0"
std::string compiler_version();

/// A kernel's complete source.
struct Program {
  std::string main;                          ///< One of `files`.
  std::map<std::string, std::string> files;  ///< Text by the name that #include uses.
  int architecture = 0;                      ///< 90 for sm_90.
};

/// Compiles to machine code. Arithmetic stays as written, denormals included.
std::string compile(const Program& program);

/// The same through the kernel cache on disk.
std::string compile_cached(const Program& program);

}  // namespace exastep::gpu
