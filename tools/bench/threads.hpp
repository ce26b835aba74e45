#pragma once

#include <functional>

namespace exastep::bench {

/// Calls `work(i)` on each of `count` threads, of which the caller is number 0. If there are several and one throws,
/// the process ends with its message and status 1, since the others may be waiting for it where nothing wakes them.
void on_threads(int count, const std::function<void(int)>& work);

}  // namespace exastep::bench
