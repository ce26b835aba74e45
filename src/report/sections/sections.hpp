// Each function makes one section of the page from the inputs that concern it, and adds its findings to the document.
// An empty section is left out. To add one, write its function and list it in document.cpp.
#pragma once

#include "report/document.hpp"

namespace exastep::report {

Section acceptance_section(const Inputs& inputs, Document& document);
Section curves_section(const Inputs& inputs, Document& document);
Section pairs_section(const Inputs& inputs, Document& document);
Section solve_section(const Inputs& inputs, Document& document);
Section jacobi_section(const Inputs& inputs, Document& document);
Section machines_section(const Inputs& inputs, Document& document);
Section files_section(const Inputs& inputs, Document& document);

inline std::string test_name(const Run& run) { return run.test.value_or("unnamed " + run.library + " test"); }

}  // namespace exastep::report
