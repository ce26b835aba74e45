#include "app/run/effective.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace exastep {
namespace {

constexpr std::string_view axis_letters = "xyz";

std::vector<int> axes_named(const std::string& text, int dims) {
  const std::string letters = lower_case(text);
  std::vector<int> axes;
  for (int axis = 0; axis < dims; ++axis) {
    if (letters.empty() || letters.find(axis_letters[axis]) != std::string::npos) axes.push_back(axis);
  }
  if (axes.empty() || letters.find_first_not_of(dims == 2 ? "xy, " : "xyz, ") != std::string::npos) {
    throw InputError(fmt::format("axis '{}': a {}D image has {}, where x is an array's last index; name some of those",
                                 text, dims, dims == 2 ? "x and y" : "x, y and z"));
  }
  return axes;
}

Outputs fields_along(const Outputs& outputs, int axis, bool is_only_axis) {
  Outputs own;
  for (std::filesystem::path path : outputs.fields) {
    if (!is_only_axis)
      path.replace_filename(
          fmt::format("{}_{}{}", path.stem().string(), axis_letters[axis], path.extension().string()));
    own.fields.push_back(path);
  }
  return own;
}

}  // namespace

EffectiveProperties effective_properties(const Communicator& group, const Scan& scan, const EffectiveOptions& options,
                                         const RunSettings& settings, const Outputs& outputs,
                                         const Listener& listener) {
  const Grid& grid = scan.problem.grid;
  const std::vector<int> axes = axes_named(options.axes, grid.domain.dims);
  if (options.sides == "periodic" || options.electrode) throw InputError("this needs held sides, and no electrode");
  Outputs all = outputs;
  all.fields.clear();
  for (const int axis : axes)
    std::ranges::copy(fields_along(outputs, axis, axes.size() == 1).fields, std::back_inserter(all.fields));
  all.check(group, scan.problem);

  EffectiveProperties found{{}, std::nullopt, all.fields};
  EffectiveRecord& record = found.record;
  record.image = scan.problem.place.text;
  record.sides = options.sides;
  for (int axis = 0; axis < grid.domain.dims; ++axis) record.spacing.push_back(grid.spacing(axis));
  for (const int axis : axes) {
    Problem problem = scan.problem;
    problem.tolerance = options.tolerance;
    problem.wants_only_conduction = true;
    for (int other = 0; other < grid.domain.dims; ++other)
      problem.grid.domain.periodic[other] = options.sides == "wrapped" && other != axis;
    problem.sides[std::size_t{2} * axis].value = Field(1);
    problem.sides[std::size_t{2} * axis + 1].value = Field(0);
    const Solution solution = solve(group, problem, settings, fields_along(outputs, axis, axes.size() == 1), listener);
    RunFigures run = solution.record.run;
    record.axes.push_back({std::string(1, axis_letters[axis]), solution.record.conduction, std::nullopt,
                           solution.record.error_estimate, run.iterations});
    run.iterations += record.run.iterations;
    run.seconds += record.run.seconds;
    record.run = run;
    record.method = solution.record.method;
    record.tolerance = tolerance_of(problem, arithmetic_of(settings.precision));
    if (!found.shortfall) found.shortfall = solution.shortfall;
  }
  record.run.converged = !found.shortfall;
  outputs.write_records(group, record);
  return found;
}

}  // namespace exastep
