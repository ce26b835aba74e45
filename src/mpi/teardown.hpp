#pragma once

#include <functional>

namespace exastep {

/// For a destructor's collective call. While an exception passes, other ranks may never join that call, so it is put
/// off until `finish_teardowns`.
void tear_down_together(const std::function<void()>& release);

/// Collective. Comes before MPI ends, which fails in some MPIs while anything is left.
void finish_teardowns();

}  // namespace exastep
