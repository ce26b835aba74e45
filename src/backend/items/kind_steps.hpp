#pragma once

#include "backend/items/item_steps.hpp"

namespace exastep::multigrid {

/// Gives every `stride`-th element of a level its kind: the place of its resistance and its sink in a table, which
/// grows as they are met.
struct FindKinds {
  static constexpr int most_kinds = 256;
  const unsigned* resistance;  ///< The bits of floats, as is `sink`.
  const unsigned* sink;
  Index stride;
  /// The sink is in an entry's high half. The first entry stays 0. One more follows the last, and is set if they ran
  /// out.
  Shared* table;
  unsigned char* kinds;

  EXASTEP_INLINE void run(Index item) const {
    const Index index = item * stride;
    const Shared pair = Shared{sink[index]} << 32 | resistance[index];
    if (pair == 0 || load_cached(table + most_kinds) != 0) return;
    for (int kind = 1; kind < most_kinds; ++kind) {
      Shared held = load_cached(table + kind);
      if (held == 0) held = compare_and_swap(table + kind, 0, pair);
      if (held != 0 && held != pair) continue;
      kinds[index] = static_cast<unsigned char>(kind);
      return;
    }
    store_shared(table + most_kinds, Shared{1});
  }
};
EXASTEP_ITEM_KERNEL(kind_steps, find_kinds, FindKinds)

}  // namespace exastep::multigrid
