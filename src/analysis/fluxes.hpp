#pragma once

#include "analysis/figures.hpp"
#include "model/model.hpp"

namespace exastep {

/// What flows into the domain through each boundary and from each fixed region, in the problem's units.
///
/// A Dirichlet node's flux is whatever its own balance lacks, and what it stores. So the fluxes and the sources, less
/// what is absorbed, sum to zero in a steady solution, and to the rate at which heat is stored in a transient one.
struct Fluxes {
  NamedValues totals;
  double gross = 0;     ///< Of all nodes' fluxes, without their signs.
  double absorbed = 0;  ///< In a steady problem, the free nodes' sizes of source - absorption * u.
  double rounding = 0;  ///< How far the totals could move if every value were rounded once more.

  [[nodiscard]] double largest() const;
  /// Of a boundary or a region that the problem has.
  [[nodiscard]] double of(const std::string& name) const;
  void set(const std::string& name, double flux);
};

/// Collective, and the same on any number of ranks. With `compensated`, the spare field holds the field's further
/// digits. The halos must be current. Absorption in a steady problem costs a survey, unless `state` is one already.
Fluxes fluxes_of(Model& model, bool compensated = false, const Findings<double>* state = nullptr);

/// The names of `Fluxes::totals`, each with 0.
NamedValues flux_names(const Problem& problem);

}  // namespace exastep
