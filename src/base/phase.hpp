#pragma once

namespace exastep {

/// An NVTX range, which profilers show by name. It does nothing in a build without CUDA.
class Phase {
 public:
  explicit Phase(const char* name);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();
};

}  // namespace exastep
