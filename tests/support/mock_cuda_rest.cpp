// Every function of the driver that mock_cuda.cpp does not define succeeds, and does nothing.
#include "backend/gpu/cuda/driver.hpp"

#define EXASTEP_QUOTE(name) #name
#define EXASTEP_IDLE(name)                                       \
  [[gnu::weak]] CUresult idle_##name() asm(EXASTEP_QUOTE(name)); \
  CUresult idle_##name() { return CUDA_SUCCESS; }
EXASTEP_DRIVER_FUNCTIONS(EXASTEP_IDLE)  // NOLINT(readability-identifier-naming, misc-use-internal-linkage)
