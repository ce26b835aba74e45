#include "tools/report/sections/sections.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {

const char* doctor_keys() { return "passed checks subject status text"; }

Section doctor_section(const Inputs& inputs, Document& document) {
  Listing checks{"Checks", {"Run", "Subject", "Status", "Found"}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    if (input.kind != "doctor") continue;
    for (const Node& check : input.record()["checks"].items()) {
      const bool failed = check["status"].text() == "failed";
      checks.add({{input.label, cell(check, "subject"), cell(check, "status"), cell(check, "text")}, failed});
      if (failed)
        document.findings.push_back(
            {Finding::Level::failure, "failed", i, cell(check, "subject") + ", " + input.label, cell(check, "text")});
    }
  }
  return {.title = "Installation", .listings = {checks}};
}

}  // namespace exastep::report
