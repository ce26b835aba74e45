#pragma once

#include "app/record/machine.hpp"
#include "tools/plan/plan.hpp"

namespace exastep::plan {

std::string plan_text(const Plan& plan);
std::string plan_record(const Plan& plan, const Machine& machine, const std::vector<std::string>& command);

/// A batch script for the chosen row.
std::string slurm_script(const Plan& plan);

}  // namespace exastep::plan
