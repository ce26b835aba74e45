#include "report/sections/sections.hpp"

namespace exastep::report {

const char* kernels_keys() { return "kernels"; }

Section kernels_section(const Inputs& /*inputs*/, Document& /*document*/) { return {"Kernels"}; }

}  // namespace exastep::report
