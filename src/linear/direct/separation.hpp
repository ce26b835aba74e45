#pragma once

#include "linear/direct/modes.hpp"
#include "model/model.hpp"

namespace exastep::direct {

/// Why a problem does not separate.
struct Obstacle {
  Place place;
  std::string cause;
};

/// A model's equations as a sum of one term for each axis. Two axes are uniform, and go into their modes. Along the
/// third the coefficients may vary, and each pair of modes leaves a tridiagonal system.
class Separation {
 public:
  /// Collective. It looks along one line of each coefficient's array: see `check_arrays`.
  explicit Separation(const Model& model);

  /// Nothing else may be asked if there is one.
  [[nodiscard]] const std::optional<Obstacle>& obstacle() const { return obstacle_; }
  /// Whether some coefficient is not yet known to be like its line everywhere.
  [[nodiscard]] bool has_arrays() const { return !unchecked_.empty(); }
  /// Collective. Reads those, and may find an obstacle.
  void check_arrays();

  /// The same in open space: for all nodes, with no side. Otherwise open sides count as held.
  [[nodiscard]] Separation opened() const;

  /// The grid's axes: the two with modes, and then that of the lines. In 2D the second is z.
  [[nodiscard]] const std::array<int, 3>& order() const { return order_; }
  /// Those that are solved for.
  [[nodiscard]] const Box& nodes() const { return nodes_; }
  [[nodiscard]] Ends ends(int axis) const;
  [[nodiscard]] bool varies_along(int axis) const { return layered_axis_ == axis; }

  // With the transfers of the model's time.
  [[nodiscard]] ModalAxis modal_axis(int axis) const;
  /// From those of `modal_axis`, in the unit of the model's equations over the conductivity.
  [[nodiscard]] std::vector<Mode> scaled_modes(int axis, std::vector<Mode> modes) const;
  [[nodiscard]] std::vector<Layer> layers() const;

 private:
  void find_layers(const CoefficientRule& rule);
  void check_sides();
  void choose_order();
  [[nodiscard]] double value_at(Coefficient which, Index position) const;
  /// Of a face, for the conductivity 1.
  [[nodiscard]] double weight_of(int axis) const;
  /// Of the last node that is solved for, over the weight of a face of its own conductivity.
  [[nodiscard]] double sink_of(int side) const;

  const Model* model_;
  std::optional<Obstacle> obstacle_;
  std::optional<int> layered_axis_;
  ByCoefficient<std::vector<double>> profiles_;  ///< Along that axis, or one value.
  std::vector<CoefficientRule> unchecked_;
  std::array<int, 3> order_{0, 1, 2};
  Box nodes_;
  bool is_open_ = false;
};

}  // namespace exastep::direct
