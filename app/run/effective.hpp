// The effective properties of an image.
#pragma once

#include "app/problem/scan.hpp"
#include "app/record/effective_record.hpp"
#include "app/run/solve.hpp"

namespace exastep {

/// `held` has values on the two sides across an axis and insulates the others, which `wrapped` makes periodic.
/// With `periodic`, all are.
inline std::vector<std::string> sides_choices() { return {"held", "wrapped", "periodic"}; }

struct EffectiveOptions {
  std::string sides = "held";
  std::string axes;  ///< Their letters, with or without commas. Empty for all.
  std::optional<double> tolerance;
  bool electrode = false;  ///< Costs one more solve for each axis.
};

struct EffectiveProperties {
  EffectiveRecord record;
  std::optional<std::string> shortfall;  ///< Set if some solve did not converge.
  std::vector<std::filesystem::path> fields;
};

/// Collective. With several axes, each one's field files get its letter: u_x.vti. `listener.solved` hears of the axes
/// in the record's order.
EffectiveProperties effective_properties(const Communicator& group, const Scan& scan, const EffectiveOptions& options,
                                         const RunSettings& settings, const Outputs& outputs, const Listener& listener);

}  // namespace exastep
