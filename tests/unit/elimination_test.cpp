// Both ways through a line solve its equations, so that a GPU's way is tested without one.
#include "backend/direct/elimination_steps.hpp"
#include "support/property.hpp"

namespace exastep::direct {
namespace {

using test::draw;

double draw_share() { return static_cast<double>(draw(1, 1000)) / 1000; }

/// The most that an equation is off by, as a share of its terms.
double backward_error(const LineSystems& systems, const std::vector<double>& loads) {
  double worst = 0;
  for (Index line = 0; line < systems.lines; ++line) {
    const auto value = [&](Index at) { return systems.values[at * systems.lines + line]; };
    const auto& [eigenvalue, weight] = systems.modes[0][line];
    for (Index at = 0; at < systems.length; ++at) {
      const double sink = systems.sink_of(systems.layers[at], eigenvalue);
      double gained = loads[at * systems.lines + line] * weight;
      double lost = sink * value(at);
      for (const Index next : {at - 1, at + 1}) {
        const Index wrapped = (next + systems.length) % systems.length;
        const double face = systems.layers[next < at ? wrapped : at].face;
        if (wrapped == next || systems.ends == Ends::periodic) {
          gained += face * value(wrapped);
          lost += face * value(at);
        } else if (systems.ends == Ends::open) {
          lost += endless_sink(systems.sink_of(systems.layers[0], eigenvalue), systems.layers[0].face) * value(at);
        }
      }
      const double error = std::abs(gained - lost) / (gained + lost);
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
  }
  return worst;
}

TEST(Elimination, SolvesLinesWholeAndByStretches) {
  test::for_all(300, []() -> std::string {
    constexpr int lines = 3;
    std::vector<Mode> modes(lines);
    for (Mode& mode : modes) mode = {draw_share(), draw_share()};
    std::vector<Layer> layers(draw(1, 14));
    for (Layer& layer : layers) layer = {std::pow(1e9, draw_share()), draw_share(), draw_share(), draw_share()};
    std::vector<double> loads(lines * layers.size());
    std::ranges::generate(loads, draw_share);
    const Mode uniform;
    LineSystems systems{nullptr, {modes.data(), &uniform}, layers.data(), lines, lines, std::ssize(layers), 2};
    systems.ends = static_cast<Ends>(draw(0, 2));

    for (const bool by_stretches : {false, true}) {
      std::vector<double> values = loads;
      std::vector<double> scratch(values.size());
      systems.values = values.data();
      if (by_stretches) {
        for (Index line = 0; line < lines; ++line)
          LineSolver<1>(systems, line, 1).solve_by_stretches<3>(scratch.data());
      } else {
        LineSolver<4>(systems, 0, lines).solve(scratch.data());
      }
      if (backward_error(systems, loads) > 1e-14) return by_stretches ? "by stretches" : "whole";
    }
    return "";
  });
}

}  // namespace
}  // namespace exastep::direct
