#include "base/phase.hpp"

#ifdef EXASTEP_WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace exastep {

#ifdef EXASTEP_WITH_NVTX
Phase::Phase(const char* name) { nvtxRangePushA(name); }
Phase::~Phase() { nvtxRangePop(); }
#else
Phase::Phase(const char* /*name*/) {}
Phase::~Phase() = default;
#endif

}  // namespace exastep
