#pragma once

#include <functional>
#include <optional>
#include <string>

#include "grid/grid.hpp"
#include "grid/patch.hpp"

namespace exastep {

/// Where the user said something, such as "plate.toml:7: equation.source".
struct Place {
  std::string text;

  [[noreturn]] void refuse(const std::string& cause_and_remedy) const;
};

/// A value for every node: one number, or something that is sampled box by box.
class Field {
 public:
  using Sampler = std::function<Patch(const Box&)>;

  explicit Field(double value = 0, Place place = {}) : constant_(value), place_(std::move(place)) {}
  Field(Sampler sampler, Place place) : sampler_(std::move(sampler)), place_(std::move(place)) {}

  [[nodiscard]] const std::optional<double>& constant() const { return constant_; }
  [[nodiscard]] const Place& place() const { return place_; }

  /// `box` lies within the grid. The values are not checked.
  [[nodiscard]] Patch sample(const Box& box) const { return constant_ ? Patch(box, *constant_) : sampler_(box); }

 private:
  std::optional<double> constant_;
  Sampler sampler_;
  Place place_;
};

}  // namespace exastep
