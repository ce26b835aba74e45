#include "report/sections/sections.hpp"

namespace exastep::report {

const char* timeline_keys() { return "timeline"; }

Section timeline_section(const Inputs& /*inputs*/, Document& /*document*/) { return {"Timeline"}; }

}  // namespace exastep::report
