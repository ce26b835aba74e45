#include "equation/field.hpp"

#include "base/error.hpp"

namespace exastep {

void Place::refuse(const std::string& cause_and_remedy) const { throw InputError(text + ": " + cause_and_remedy); }

}  // namespace exastep
