// Each function makes one section of the page from the inputs that concern it, and adds its findings to the document.
// An empty section is left out. To add one, write its function and list it in document.cpp.
#pragma once

#include "tools/report/document.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {

Section acceptance_section(const Inputs& inputs, Document& document);
Section curves_section(const Inputs& inputs, Document& document);
Section pairs_section(const Inputs& inputs, Document& document);
Section solve_section(const Inputs& inputs, Document& document);
Section jacobi_section(const Inputs& inputs, Document& document);
Section tuning_section(const Inputs& inputs, Document& document);
Section clocks_section(const Inputs& inputs, Document& document);
Section energy_section(const Inputs& inputs, Document& document);
Section kernels_section(const Inputs& inputs, Document& document);
Section timeline_section(const Inputs& inputs, Document& document);
Section plan_section(const Inputs& inputs, Document& document);
Section doctor_section(const Inputs& inputs, Document& document);
Section machines_section(const Inputs& inputs, Document& document);
Section files_section(const Inputs& inputs, Document& document);

/// The keys, at any depth and with spaces between, that a crate keeps of the records that a section shows.
const char* tuning_keys();
const char* clocks_keys();
const char* energy_keys();
const char* kernels_keys();
const char* timeline_keys();
const char* plan_keys();
const char* doctor_keys();

/// Those for a kind of record. Empty if no section of its own lists any.
std::string nested_keys_of(const std::string& kind);

inline std::string cell(Node node, std::string_view key) { return cell_text(node[key].value()); }

/// Makes a finding of each of a record's warnings.
void add_warnings(const Input& input, std::size_t index, Document& document);

inline std::string test_name(const Run& run) { return run.test.value_or("unnamed " + run.library + " test"); }

}  // namespace exastep::report
