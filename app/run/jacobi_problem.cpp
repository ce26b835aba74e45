#include "app/run/jacobi_problem.hpp"

#include <fmt/format.h>

#include <cmath>
#include <memory>
#include <numbers>

#include "app/io/npy.hpp"
#include "mpi/digest.hpp"

namespace exastep {
namespace {

constexpr Index default_size = 16384;

template <class Formula>
Field field_of(Formula formula, const Place& place) {
  const auto sample = [formula](const Box& box) {
    Patch patch(box);
    for_each_node(box, [&](const Point& at) { patch[at] = formula(at[0], at[1] + 1); });
    return patch;
  };
  return {sample, place};
}

}  // namespace

Problem jacobi_problem(std::optional<Index> nx, std::optional<Index> ny, const std::string& initial,
                       Precision precision) {
  const Place place{"--initial " + initial};
  std::shared_ptr<const NpyReader> array;
  if (initial != "zero" && initial != "random") {
    array = std::make_shared<NpyReader>(initial);
    const Shape& shape = array->shape();
    if (shape.size() != 2 || std::min(shape[0], shape[1]) < 3) {
      place.refuse(fmt::format("its shape is {}; save a 2D array of at least 3 x 3", shape_text(shape)));
    }
    if (const Shape wanted{ny.value_or(shape[0]), nx.value_or(shape[1])}; shape != wanted) {
      place.refuse(fmt::format("its shape is {}, but -ny and -nx say {}; leave them out", shape_text(shape),
                               shape_text(wanted)));
    }
    std::tie(ny, nx) = std::pair(shape[0], shape[1]);
  }
  const Index columns = nx.value_or(default_size);
  const Index rows = ny.value_or(default_size);

  Problem problem;
  problem.grid = {{2, {columns, rows - 2, 1}, {false, true, false}},
                  {static_cast<double>(columns - 1), static_cast<double>(rows - 2), 1},
                  {0, 1, 0}};
  problem.grid_place = {fmt::format("-nx {} -ny {}", columns, rows)};
  // The benchmark rounds pi to the working precision before it takes the sine in double.
  const double pi = rounded(std::numbers::pi, arithmetic_of(precision));
  Field boundaries = field_of(
      [=](Index, Index row) { return std::sin(2 * pi * static_cast<double>(row) / static_cast<double>(rows - 1)); },
      place);
  if (array) {
    const auto sample = [array](const Box& box) {
      Patch patch = array->read(shifted(box, {0, 1, 0}), all_axes(2));
      patch.move_to(box);
      return patch;
    };
    boundaries = problem.initial = Field(sample, place);
  } else if (initial == "random") {
    problem.initial = field_of([=](Index column, Index row) { return uniform_at(row * columns + column); }, place);
  }
  problem.sides[0].value = problem.sides[1].value = boundaries;
  return problem;
}

}  // namespace exastep
