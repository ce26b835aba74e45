#include "equation/field.hpp"

#include <bit>

#include "base/error.hpp"

namespace exastep {

void Place::refuse(const std::string& cause_and_remedy) const { throw InputError(text + ": " + cause_and_remedy); }

std::optional<int> Field::lone_axis() const {
  const unsigned axes = formula_ ? formula_->back().variables & in_space : 0;
  return std::has_single_bit(axes) ? std::optional(std::countr_zero(axes)) : std::nullopt;
}

}  // namespace exastep
