#pragma once

#include "model/model.hpp"

namespace exastep {

/// Has the device work out a source that is a formula in space, halos included. Returns false for any other source, on
/// a small grid, and if a value might be bad, whose place sampling can name.
bool load_formula_source(const Model& model, BlockOperator& op);

}  // namespace exastep
