#include "app/problem/solver_keys.hpp"

namespace exastep {

TimeSpan read_time(const Entry& entry, int refinement) {
  const Section table = entry.table({"end", "step", "scheme", "tolerance"});
  const Entry end = table.require("end", "end = 1.0");
  TimeSpan time{end.number(), std::nullopt, end.place(), end.place()};
  if (time.end < 0) end.refuse("this is negative; time starts at 0");
  if (const auto step = table.find("step")) {
    time.step = step->positive_number();
    time.step_place = step->place();
  }
  const auto scheme = table.find("scheme");
  const std::string unnamed = time.step ? "explicit" : "auto";
  const std::string name = scheme ? scheme->choice({"auto", "explicit", "implicit"}) : unnamed;
  if (name != "explicit") time.scheme = name == "implicit" ? std::optional(Scheme::implicit) : std::nullopt;
  if (const auto tolerance = table.find("tolerance")) {
    if (time.step) tolerance->refuse("a given step has the error that it has; remove this or time.step");
    time.tolerance = tolerance->number();
    if (*time.tolerance < 1e-9 || *time.tolerance >= 1)
      tolerance->refuse("this is a share of the field's range, from 1e-9 to below 1; write 0.001 for 0.1%");
  }
  if (time.step) *time.step /= name == "explicit" ? static_cast<double>(refinement) * refinement : refinement;
  return time;
}

void read_solver(const Entry& entry, Problem& problem) {
  const Section table = entry.table({"method", "tolerance", "max_iterations", "precision"});
  if (const auto method = table.find("method")) {
    const std::string name = method->choice({"auto", "jacobi", "multigrid"});
    if (name != "auto") problem.method = name == "jacobi" ? Method::jacobi : Method::multigrid;
    if (problem.time && problem.method) {
      const Scheme implied = problem.method == Method::multigrid ? Scheme::implicit : Scheme::forward_euler;
      if (problem.time->scheme.value_or(implied) != implied)
        method->refuse("implicit steps take multigrid, and explicit ones are sweeps; remove this, or set time.scheme");
      problem.time->scheme = implied;
    }
  }
  if (const auto tolerance = table.find("tolerance")) {
    problem.tolerance = tolerance->number();
    if (*problem.tolerance < 0) tolerance->refuse("this is negative; give a small positive number, such as 1e-8");
  }
  if (const auto limit = table.find("max_iterations")) problem.max_iterations = limit->count(0);
  if (const auto precision = table.find("precision")) {
    problem.precision = precision_named(precision->choice(precision_choices()));
  }
}

}  // namespace exastep
