#pragma once

#include <optional>
#include <vector>

#include "backend/direct/fourier.hpp"
#include "grid/box.hpp"

namespace exastep::direct {

/// A row of nodes whose faces have the weight 1. Only its end nodes may have a sink, or own less than a cell.
struct Chain {
  Index nodes = 1;
  std::array<double, 2> sinks{};
  std::array<double, 2> shares{1, 1};  ///< A lone node has their product.

  bool operator==(const Chain&) const = default;
};

/// All that the modes of an axis depend on.
struct ModalAxis {
  Ends ends = Ends::closed;
  Chain chain;
  double least_wave = 0;  ///< Of an open axis, in radians a node: longer waves add too little to count.

  /// Of the way into modes.
  [[nodiscard]] MatrixShape shape() const;
  /// Empty unless it has one, and a Fourier transform is then sooner than the matrix.
  [[nodiscard]] std::optional<Period> fast_period(bool on_gpu) const;
  bool operator==(const ModalAxis&) const = default;
};

/// An open axis has a continuum of modes, and gets those of a quadrature over it.
struct AxisModes {
  explicit AxisModes(const ModalAxis& axis);

  std::vector<Wave> waves;
  std::vector<double> listed;  ///< The values of the modes that are no waves.
  std::vector<Mode> modes;     ///< With a fold the even ones come first, and of an open axis the longest wave does.
};

}  // namespace exastep::direct
