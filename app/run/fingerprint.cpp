#include "app/run/fingerprint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "model/load.hpp"

namespace exastep {
namespace {

std::string text_of(DistributedField& solution, const Field& field, const Box& nodes) {
  if (field.changes()) return field.time_dependence()->definition;
  if (field.constant()) return fmt::format("{}", *field.constant());
  return "digest " + digest_over(solution, nodes, [&](Digest& digest, Block& /*block*/, const Box& box) {
           Patch patch = field.sample(box);
           // A field may be NaN where it is not used, and processors differ in the NaNs that they make.
           for (double& value : patch.values) value = std::isnan(value) ? HUGE_VAL : value;
           digest.add(patch, solution.domain().box());
         });
}

std::string text_of_fixed(DistributedField& field, const Problem& problem) {
  const Layout dense = Layout::dense(field.domain().box());
  return "digest " + digest_over(field, dense.box, [&](Digest& digest, Block& /*block*/, const Box& box) {
           std::optional<std::size_t> sampled;
           Patch values;
           std::vector<std::optional<double>> dirichlet(box.cells());
           for_each_fixed(problem, box, [&](std::size_t region, const Point& at) {
             if (std::exchange(sampled, region) != region) values = problem.fixed[region].value.sample(box);
             dirichlet[values.layout.index(at)] = values[at];
           });
           auto value = dirichlet.begin();
           for_each_node(box, [&](const Point& at) {
             if (const std::optional<double>& own = *value++) digest.add(dense.index(at), *own);
           });
         });
}

}  // namespace

std::string digest_over(DistributedField& field, const Box& nodes,
                        const std::function<void(Digest&, Block&, const Box&)>& add) {
  Digest digest;
  field.group().agree([&] {
    for (Block& block : field.blocks()) {
      for (const Box& box : slab_boxes(intersect(block.owned(), nodes))) add(digest, block, box);
    }
  });
  return digest.total(field.group());
}

Fingerprint fingerprint_of(Model& model, std::optional<double> time_step) {
  const Problem& problem = model.problem;
  DistributedField& field = model.field;
  const Domain& domain = field.domain();
  const auto listed = [&](const auto& values) {
    return fmt::format("{}", fmt::join(values.begin(), values.begin() + domain.dims, " x "));
  };
  Fingerprint found{{"grid", listed(domain.points) + (problem.grid.cells ? " cells" : "")},
                    {"grid size", listed(problem.grid.size)},
                    {"periodicity", listed(domain.periodic)},
                    {"precision", std::string(name_of(field.stored_precision()))},
                    {"time step", time_step ? fmt::format("{}", *time_step) : "none"},
                    {"initial field", text_of(field, problem.initial, domain.box())}};
  for (const CoefficientRule& rule : coefficient_rules) {
    if (rule.counts_in(problem)) found[rule.key] = text_of(field, problem.*rule.field, domain.box());
  }
  if (!problem.fixed.empty()) found["set of fixed nodes"] = text_of_fixed(field, problem);
  if (problem.time && !problem.time->step) found["time step"] = planned_steps;
  if (problem.time && model.uses_multigrid) found["time scheme"] = "implicit";
  if (!problem.time && model.uses_multigrid) found["method"] = "multigrid";
  for (const Tap& tap : problem.taps) {
    found[fmt::format("tap [{}]", fmt::join(std::span(tap.offset).first(domain.dims), ", "))] =
        fmt::to_string(tap.weight);
  }
  if (problem.changes()) {
    // Samples at time 0 do not tell what comes later, or where.
    found["origin"] = listed(problem.grid.origin);
    for (std::size_t region = 0; region < problem.fixed.size(); ++region) {
      const auto& [name, where, value] = problem.fixed[region];
      std::string& text = found[fmt::format("fixed region {}", region + 1)];
      text = text_of(field, where, domain.box());
      if (value.changes()) text += " at " + value.time_dependence()->definition;
    }
  }
  for (int side = 0; side < max_sides; ++side) {
    if (!domain.is_boundary(side)) continue;
    const auto& [value, flux, transfer, ambient] = problem.sides[side];
    const Box nodes = domain.on_side(domain.box(), side);
    std::string& text = found[fmt::format("side {}", side_names[side])];
    if (value) {
      text = problem.grid.open ? "open" : "value " + text_of(field, *value, nodes);
      continue;
    }
    text += "flux " + text_of(field, flux, nodes);
    text += ", transfer " + text_of(field, transfer, nodes);
    text += ", ambient " + text_of(field, ambient, nodes);
  }
  return found;
}

}  // namespace exastep
