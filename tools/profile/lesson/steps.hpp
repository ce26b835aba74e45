#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "tools/profile/lesson/module.hpp"

namespace exastep::lesson {

/// All in the GPU's memory.
struct Arrays {
  const float* values;
  std::size_t count;
  float* scratch;  ///< Of `scratch_floats(count)`.
  float* sum;
};

struct ReadyStep {
  Step step;
  std::function<void(const Arrays&)> queue;  ///< On the default stream.
};

/// For the current GPU.
std::vector<ReadyStep> ready_steps();

std::size_t scratch_floats(std::size_t count);

/// Throws RunError.
void check(cudaError_t result, const char* action);

int attribute(cudaDeviceAttr which);

}  // namespace exastep::lesson
