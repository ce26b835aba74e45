#pragma once

#include <cstdint>
#include <exception>

namespace exastep {

/// Calls `visit(i)` for each i from 0 up to `count`, on all threads. If calls throw, this throws what the one with the
/// least i did, once all have ended.
template <class Visit>
void in_parallel(std::int64_t count, Visit visit) {
  std::exception_ptr failure;
  std::int64_t failed = count;
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (std::int64_t i = 0; i < count; ++i) {
    try {
      visit(i);
    } catch (...) {
#pragma omp critical(exastep_failure)
      if (i < failed) {
        failed = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace exastep
