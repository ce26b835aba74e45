#include "tools/report/sections/sections.hpp"

namespace exastep::report {

Section doctor_section(const Inputs& inputs, Document& document) {
  Listing checks{"Checks", {"Run", "Subject", "Status", "Found"}};
  for (const Input& input : of_kind(inputs, "doctor")) {
    for (const JsonView& check : input.record()["checks"].items()) {
      const bool failed = check["status"].text() == "failed";
      checks.add({cells({input.label}, check, {"subject", "status", "text"}), failed});
      if (failed)
        document.findings.push_back(
            {Level::failure, "failed", &input, cell(check, "subject") + ", " + input.label, cell(check, "text")});
    }
  }
  return {.title = "Installation", .listings = {checks}};
}

}  // namespace exastep::report
