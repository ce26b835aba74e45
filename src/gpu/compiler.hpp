#pragma once

#include <map>
#include <string>

namespace exastep::gpu {

/// A kernel's complete source.
struct Program {
  std::string main;                          ///< One of `files`.
  std::map<std::string, std::string> files;  ///< Text by the name that #include uses.
  int architecture = 0;                      ///< 90 for sm_90.
};

/// Compiles to machine code through NVRTC, which needs no GPU. Arithmetic stays as written, denormals included.
std::string compile(const Program& program);

/// The same through the kernel cache on disk.
std::string compile_cached(const Program& program);

}  // namespace exastep::gpu
