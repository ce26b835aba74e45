#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/results/profile_text.hpp"
#include "tools/results/runs.hpp"

namespace exastep::profile {

struct Finding {
  std::string rule;
  double saving_ns = 0;  ///< An estimate of the time that the advice could save.
  Facts evidence;        ///< The figures that the rule read, with units in their keys.
  std::string cause;     ///< In plain words, with those figures.
  std::string advice;
};

using Findings = std::vector<Finding>;

/// Puts the greatest saving first.
void rank(Findings& findings);

/// A numbered list for a terminal. Savings are also given as shares of `whole_ns`.
std::string findings_text(const Findings& findings, double whole_ns);

nlohmann::ordered_json findings_json(const Findings& findings);

}  // namespace exastep::profile
