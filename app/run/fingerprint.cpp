#include "app/run/fingerprint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "model/load.hpp"

namespace exastep {
namespace {

std::string text_of(Engine& engine, const Field& field, const Box& nodes) {
  if (field.changes()) return field.course()->definition;
  if (field.constant()) return fmt::format("{}", *field.constant());
  return "digest " + digest_over(engine, nodes, [&](Digest& digest, Block& /*block*/, const Box& box) {
           Patch patch = field.sample(box);
           // A field may be NaN where it is not used, and processors differ in the NaNs that they make.
           for (double& value : patch.values) value = std::isnan(value) ? HUGE_VAL : value;
           digest.add(patch, engine.domain().box());
         });
}

std::string text_of_fixed(Engine& engine, const Problem& problem) {
  const Layout dense = Layout::dense(engine.domain().box());
  return "digest " + digest_over(engine, dense.box, [&](Digest& digest, Block& /*block*/, const Box& box) {
           std::optional<std::size_t> sampled;
           Patch values;
           std::vector<std::optional<double>> held(box.cells());
           for_each_fixed(problem, box, [&](std::size_t region, const Point& at) {
             if (std::exchange(sampled, region) != region) values = problem.fixed[region].value.sample(box);
             held[values.layout.index(at)] = values[at];
           });
           auto value = held.begin();
           for_each_node(box, [&](const Point& at) {
             if (const std::optional<double>& own = *value++) digest.add(dense.index(at), *own);
           });
         });
}

}  // namespace

std::string digest_over(Engine& engine, const Box& nodes, const std::function<void(Digest&, Block&, const Box&)>& add) {
  Digest digest;
  engine.group().agree([&] {
    for (Block& block : engine.blocks()) {
      for (const Box& box : slab_boxes(intersect(block.owned(), nodes))) add(digest, block, box);
    }
  });
  return digest.total(engine.group());
}

Fingerprint fingerprint_of(Model& model, std::optional<double> time_step) {
  const Problem& problem = model.problem;
  Engine& engine = model.engine;
  const Domain& domain = engine.domain();
  const auto listed = [&](const auto& values) {
    return fmt::format("{}", fmt::join(values.begin(), values.begin() + domain.dims, " x "));
  };
  Fingerprint found{{"grid", listed(domain.points) + (problem.grid.cells ? " cells" : "")},
                    {"grid size", listed(problem.grid.size)},
                    {"periodicity", listed(domain.periodic)},
                    {"precision", std::string(name_of(engine.stored_precision()))},
                    {"time step", time_step ? fmt::format("{}", *time_step) : "none"},
                    {"conductivity", text_of(engine, problem.conductivity, domain.box())},
                    {"source", text_of(engine, problem.source, domain.box())},
                    {"initial field", text_of(engine, problem.initial, domain.box())}};
  if (time_step) found["capacity"] = text_of(engine, problem.capacity, domain.box());
  if (!problem.fixed.empty()) found["set of fixed nodes"] = text_of_fixed(engine, problem);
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
      text = text_of(engine, where, domain.box());
      if (value.changes()) text += " at " + value.course()->definition;
    }
  }
  for (int side = 0; side < max_sides; ++side) {
    if (!domain.is_wall(side)) continue;
    const auto& [value, flux, transfer, ambient] = problem.sides[side];
    const Box nodes = domain.on_side(domain.box(), side);
    std::string& text = found[fmt::format("side {}", side_names[side])];
    if (value) {
      text = "value " + text_of(engine, *value, nodes);
      continue;
    }
    text += "flux " + text_of(engine, flux, nodes);
    text += ", transfer " + text_of(engine, transfer, nodes);
    text += ", ambient " + text_of(engine, ambient, nodes);
  }
  return found;
}

}  // namespace exastep
