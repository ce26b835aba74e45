// Conducting parts, on any split, against a flood fill; and what follows from them.
#include "analysis/conduction.hpp"

#include "analysis/closed_components.hpp"
#include "app/problem/problem_file.hpp"
#include "contract/random_problem.hpp"
#include "linear/steady.hpp"
#include "model/block_runs.hpp"

namespace exastep::test {
namespace {

RunSettings split_in(const Point& split) {
  RunSettings settings;
  settings.backend = context().backend;
  settings.split = split;
  return settings;
}

/// Clears the part around a node, and returns its size.
double flood(const Domain& domain, Patch& conductivity, const Point& from) {
  double size = 0;
  for (std::vector<Point> open{from}; !open.empty();) {
    const Point at = open.back();
    open.pop_back();
    if (!domain.box().contains(at) || std::exchange(conductivity[at], 0) == 0) continue;
    ++size;
    for (int side = 0; side < 2 * domain.dims; ++side) {
      Index& position = open.emplace_back(at)[side / 2];
      position += side % 2 == 0 ? -1 : 1;
      if (domain.periodic[side / 2]) position = (position + domain.points[side / 2]) % domain.points[side / 2];
    }
  }
  return size;
}

std::string random_trial() {
  Problem problem;
  const Domain domain = problem.grid.domain = draw_domain(draw_one_in(2) ? 3 : 2, {20, 12, 8});
  problem.conductivity = noise(draw(1, 1000), 1, 2, domain.dims == 2 ? 0.4 : 0.65);
  Model model(context().world, problem, split_in({draw(1, 3), draw(1, 3), domain.dims == 3 ? draw(1, 2) : 1}));
  model.start();
  Components& components = model.components();
  for (std::size_t block = 0; block < components.blocks().size(); ++block) {
    const BlockRuns& runs = components.blocks()[block];
    for (const Index number : runs.fragments_in(runs.op().owned())) {
      if (number >= 0) ++components.fragments_of(block)[number].sum;
    }
  }
  Patch sizes(domain.box());
  components.join();
  for (const Component& component : components.fragments()) sizes[component.node] = component.sum;
  context().world.reduce_all(sizes.values, Reduce::max);

  Patch left = problem.conductivity.sample(domain.box());
  double volume = 0;
  for_each_node(domain.box(), [&](const Point& at) { volume += left[at] > 0 ? problem.grid.share(at) : 0; });
  const double fraction = volume * problem.grid.cell_volume() / problem.grid.volume();
  if (std::abs(components.conducting_fraction(problem.grid) - fraction) > 1e-14) return "the volumes differ";
  Patch wanted(domain.box());
  for_each_node(domain.box(), [&](const Point& at) { wanted[at] = flood(domain, left, at); });
  return sizes.values == wanted.values ? "" : "the parts differ";
}

TEST(Conduction, PartsMatchAFloodFill) { for_all(context().backend == "cpu" ? 25 : 3, random_trial); }

std::optional<Conduction> conduction_in(const std::string& conductivity, const std::string& more = "") {
  const Problem problem = parse_problem(
      fmt::format("grid = {{ cells = [4, 6], size = [8, 6] }}\nequation.conductivity = '{}'\nsolver.tolerance = 1e-10\n"
                  "[boundary]\ny_min.value = 1\ny_max.value = 4\n{}",
                  conductivity, more),
      "sample.toml");
  Checkpointer none;
  Model model(context().world, problem, split_in({2, 1, 1}));
  return conduction_of(model, solve_steady(model, none, {}));
}

TEST(Conduction, OfChannelsLayersAndDeadEnds) {
  const Conduction channel = conduction_in("3 * (x < 2 || (x > 6 && y == 2.5))").value_or(Conduction());
  EXPECT_EQ(channel.axis, "y");
  EXPECT_NEAR(channel.effective_conductivity, 0.75, 1e-8);
  EXPECT_EQ(channel.conducting_fraction, 7.0 / 24);
  EXPECT_NEAR(channel.tortuosity_factor.value_or(0), 7.0 / 6, 1e-8);

  const Conduction layers = conduction_in("y < 3 ? 1 : 3").value_or(Conduction());
  EXPECT_NEAR(layers.effective_conductivity, 1.5, 1e-8);
  EXPECT_FALSE(layers.conducting_fraction || layers.tortuosity_factor);

  const std::string halves = "(x < 2 && y < 4) || (x > 6 && y > 3)";
  const Conduction apart = conduction_in(halves).value_or(Conduction());
  EXPECT_FALSE(apart.connected || apart.tortuosity_factor);
  EXPECT_EQ(apart.effective_conductivity, 0);
  EXPECT_GT(conduction_in(halves, "x = 'periodic'").value_or(Conduction()).effective_conductivity, 0.1);
  EXPECT_FALSE(conduction_in("1", "x_min.flux = 1"));
}

std::string refusal_of(const std::string& more) {
  const Problem problem = parse_problem(
      "grid.points = [9, 3]\nequation.conductivity = 'x != 3'\nboundary.x_min.value = 0\n" + more, "closed.toml");
  Model model(context().world, problem, split_in({3, 1, 1}));
  try {
    balance_closed_components(model);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Conduction, AClosedPartMustBalance) {
  EXPECT_NE(refusal_of("boundary.x_max.flux = 2").find("part around (4, 0)"), std::string::npos);
  EXPECT_NE(refusal_of("equation.source = 'x < 4'").find("node at (3, 0)"), std::string::npos);
  EXPECT_EQ(refusal_of("equation.source = '(x < 3) + (x == 4) - (x == 7)'"), "");
  EXPECT_EQ(refusal_of("equation.source = 'x != 3'\nboundary.x_max = { transfer = 1, ambient = 0 }"), "");
  EXPECT_EQ(refusal_of("boundary.x_max.flux = 2\nfixed = { where = 'x == 5 && y == 1', value = 0 }"), "");
}

/// Sweeps, shifts each part that no side reaches by another amount, and wants it shifted back.
std::string levelling_trial() {
  Problem problem;
  const Domain domain = problem.grid.domain = draw_domain(draw_one_in(2) ? 3 : 2, {20, 12, 8});
  problem.grid.cells = draw_one_in(2);
  problem.conductivity = noise(draw(1, 1000), 1, 9, domain.dims == 2 ? 0.4 : 0.65);
  problem.initial = noise(draw(1, 1000), -1, 1);
  std::vector<Box> open;
  if (domain.is_boundary(0) && domain.points[0] > 1) {
    (draw_one_in(2) ? problem.sides[0].value.emplace() : problem.sides[0].transfer) = Field(2);
    open.push_back(domain.on_side(domain.box(), 0));
  }
  if (draw_one_in(2)) {
    open.push_back(box_at({domain.points[0] / 2, domain.points[1] / 2, domain.points[2] / 2}));
    problem.fixed.push_back({"spot", box_region(open.back()), Field(3)});
  }
  Model model(context().world, problem, split_in({draw(1, 3), draw(1, 3), domain.dims == 3 ? draw(1, 2) : 1}));
  model.start_jacobi(0.75, 1);
  const ClosedLevels levels(model, 0.5);
  for (int sweep = 0; sweep < 6; ++sweep) model.sweeps.sweep_once();

  Patch left = problem.conductivity.sample(domain.box());
  const auto count = static_cast<double>(domain.box().cells());
  if (std::ranges::min(left.values) > 0) return "";
  for (const Box& box : open) for_each_node(box, [&](const Point& at) { flood(domain, left, at); });
  Patch shifts(domain.box());
  for_each_node(domain.box(), [&](const Point& from) {
    if (left[from] == 0) return;
    const Patch before = left;
    const double size = flood(domain, left, from);
    for_each_node(domain.box(),
                  [&](const Point& at) { shifts[at] += before[at] != left[at] ? (size - 1) / count : 0; });
  });

  std::vector<Patch> swept;
  for (Block& block : model.field.blocks()) {
    swept.push_back(block.read(domain.reach(block.owned(), 1)));
    Patch field = block.read(block.owned());
    for_each_node(field.box(), [&](const Point& at) { field[at] += shifts[at]; });
    block.write(field);
  }
  model.field.wait_for_devices();
  model.field.exchange_halos();
  levels.restore();
  double error = 0;
  auto wanted = swept.begin();
  for (const Block& block : model.field.blocks()) {
    const Patch field = block.read(wanted->box());
    for_each_node(field.box(), [&](const Point& at) { error = std::max(error, std::abs(field[at] - (*wanted)[at])); });
    ++wanted;
  }
  return error < 1e-13 ? "" : fmt::format("a level is off by {}", error);
}

TEST(Conduction, ClosedPartsGetTheLevelThatSweepsLeave) {
  for_all(context().backend == "cpu" ? 25 : 3, levelling_trial);
}

}  // namespace
}  // namespace exastep::test
