// What changes a field between two time steps.
#pragma once

#include "backend/items/item_steps.hpp"
#include "equation/operator.hpp"

namespace exastep {

/// Writes a sheet's Dirichlet values to both copies. An item is one of the sheet's ChangingNodes.
template <class Stored>
struct GiveValues {
  Sheet<RealOf<Stored>> sheet;
  Stored* field;
  Stored* spare;

  EXASTEP_INLINE void run(Index item) const {
    sheet.for_each_changing(item * ChangingNodes::size, (item + 1) * ChangingNodes::size, [&](Index index) {
      field[index] = spare[index] = static_cast<Stored>(sheet.value_of(index));
    });
  }
};

/// Takes each element back to that share of the way through a sweep.
template <class Stored>
struct ShortenSweep {
  const Stored* before;
  Stored* after;
  double share;

  EXASTEP_INLINE void run(Index item) const {
    const auto from = static_cast<double>(static_cast<RealOf<Stored>>(before[item]));
    const double change = static_cast<RealOf<Stored>>(after[item]) - from;
    // A Dirichlet node keeps its bits, down to the sign of a zero.
    if (change != 0) after[item] = static_cast<Stored>(static_cast<RealOf<Stored>>(from + share * change));
  }
};

EXASTEP_ITEM_KERNEL(between_steps, give_values_f32, GiveValues<float>)
EXASTEP_ITEM_KERNEL(between_steps, give_values_f64, GiveValues<double>)
EXASTEP_ITEM_KERNEL(between_steps, give_values_f16, GiveValues<F16>)
EXASTEP_ITEM_KERNEL(between_steps, give_values_bf16, GiveValues<Bf16>)
EXASTEP_ITEM_KERNEL(between_steps, shorten_sweep_f32, ShortenSweep<float>)
EXASTEP_ITEM_KERNEL(between_steps, shorten_sweep_f64, ShortenSweep<double>)
EXASTEP_ITEM_KERNEL(between_steps, shorten_sweep_f16, ShortenSweep<F16>)
EXASTEP_ITEM_KERNEL(between_steps, shorten_sweep_bf16, ShortenSweep<Bf16>)

}  // namespace exastep
