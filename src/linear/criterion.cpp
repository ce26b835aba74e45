#include "linear/criterion.hpp"

#include <fmt/format.h>

namespace exastep {
namespace {

/// Of a problem with no source or flux, whose sides and regions all have one value. It is 0 if there are none.
std::optional<double> uniform_level(const Model& model) {
  const Problem& problem = model.problem;
  const auto uniform = [&](Coefficient which) {
    const ValueRange& range = model.ranges[which];
    return range.least == range.greatest ? std::optional(range.least) : std::nullopt;
  };
  const std::optional<double> source = uniform(Coefficient::source);
  const std::optional<double> absorption = uniform(Coefficient::absorption);
  std::vector<const Field*> levels = problem.levels();
  bool is_driven = source != 0.0;
  // Absorption draws the field to the level at which it takes up the source.
  Field balanced;
  if (absorption != 0.0) levels.push_back(&balanced);
  if (absorption > 0.0 && source) {
    balanced = Field(*source / *absorption);
    is_driven = false;
  }
  is_driven = is_driven || std::ranges::any_of(problem.sides, &Side::has_flux);
  const std::optional<double> first = levels.empty() ? 0.0 : levels.front()->constant();
  const bool agree = std::ranges::all_of(levels, [&](const Field* level) { return level->constant() == first; });
  return agree && !is_driven ? first : std::nullopt;
}

}  // namespace

Criterion::Criterion(const Model& model, const SystemProperties& found, const Conductances& conductances)
    : tolerance(model.tolerance()),
      limit(model.problem.max_iterations),
      model_(model),
      conductances_(conductances),
      level_error_(epsilon_of(model.field.precision()) / 2 * found.gross_source * conductances_.level_resistance) {
  const std::optional<double> level = uniform_level(model);
  if (!level) return;
  // Some hundred roundings then meet the tolerance.
  const double share = std::min(1.0, 256 * epsilon_of(model.field.stored_precision()) / tolerance);
  uniform_scale_ = std::max(share * (*level == 0 ? std::max(-found.min, found.max) : std::abs(*level)),
                            std::numeric_limits<double>::min());
}

double Criterion::field_scale(double range, double magnitude) const {
  return std::max({range, uniform_scale_, epsilon_of(Precision::f64) * magnitude, std::numeric_limits<double>::min()});
}

double Criterion::flux_in_unit(double flux) const { return flux * model_.unit / model_.problem.grid.cell_volume(); }

double Criterion::flux_scale(const Fluxes& fluxes, double field_scale) const {
  // Where nothing drains, each flux is as the problem gives it, whatever the field.
  if (uniform_scale_ > 0 || !conductances_.drains) return HUGE_VAL;
  const bool is_f64 = model_.field.precision() == Precision::f64;
  // All fluxes may be 0: by symmetry, or for lack of a path. The longest path of the poorest faces passes more than
  // this.
  const double least = conductances_.least * field_scale / model_.field.domain().nodes();
  const double scale = std::max(
      flux_in_unit(std::max({fluxes.largest(), fluxes.absorbed, (is_f64 ? 1e-6 : 1e-2) * fluxes.gross})), least);
  return is_f64 ? 10 * scale : scale;
}

double Criterion::storage_error(const FieldStatistics& found) const {
  const Precision precision = model_.field.stored_precision();
  const double scale = field_scale(found.max - found.min, found.magnitude());
  const double share = epsilon_of(precision) / 2 * found.magnitude() / scale;
  // A lower precision rounds the sides' values as well.
  // No number that is printed or stored has more digits than f64, so with the default tolerance that is as good as
  // exact.
  return precision == Precision::f64 ? std::min(share, default_tolerance(precision) / 2)
                                     : std::max(2 * share, share + level_error_ / scale);
}

double Criterion::estimate(const FieldStatistics& found, const Deviation& error) const {
  if (!std::isfinite(found.integral + error.field + error.flux)) return HUGE_VAL;
  const double scale = field_scale(found.max - found.min, found.magnitude());
  return std::max(error.field / scale + storage_error(found),
                  (error.flux + flux_in_unit(found.flux.rounding)) / flux_scale(found.flux, scale));
}

std::string Criterion::limit_reached_text(const Outcome& outcome, const char* unit) const {
  return fmt::format(
      "no convergence in {} {}: the error may be {:.3g}, above the tolerance {:g}; raise solver.max_iterations",
      model_.iterations.done(), unit, *outcome.error_estimate, tolerance);
}

std::string Criterion::stalled_text(const Outcome& outcome, const char* unit, const std::string& remedy) const {
  return fmt::format("the error's estimate stalled at {:.3g} after {} {}, above the tolerance {:g}; {}",
                     *outcome.error_estimate, model_.iterations.done(), unit, tolerance, remedy);
}

std::string floor_remedy(Precision precision) {
  return fmt::format("this is the floor that rounding sets, so raise solver.tolerance{}",
                     precision == Precision::f64 ? "" : " or use f64");
}

}  // namespace exastep
