#pragma once

namespace exastep {

/// On a steady clock that starts at the first call.
double seconds_now();

}  // namespace exastep
