#pragma once

#include "model/model.hpp"

namespace exastep {

/// Collective. Whether nothing drains some conducting component, with the data that the model has now.
bool has_closed_components(Model& model);

/// Collective. In a long implicit step, the heat of such a component weighs next to nothing in the residual, so a
/// solver cannot be relied on for it. This adds to each the constant with which it gains, since the anchor, what flows
/// into it in the stage. `mass` is the stage's. The halos are left as they were.
void restore_closed_heat(Model& model, double mass);

}  // namespace exastep
