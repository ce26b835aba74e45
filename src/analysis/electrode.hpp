// The electrode tortuosity factor: three times the real part of a blocking electrode's impedance at low frequency, over
// the resistance of straight pores. There every wetted face takes up the same current per area, which is a steady
// problem with a source.
//
// The discrete model is TauFactor's, so that the figures agree: the box's closed sides are walls too, the separator
// lies a whole voxel from the first centres, and the length counts two voxels more than the image's.
#pragma once

#include "model/model.hpp"

namespace exastep {

class Electrode {
 public:
  /// Makes a problem of cells, whose conductivity is 0 or `conductivity`, into the one that the model must have. The
  /// separator lies at the low side of `axis`.
  static Problem posed(Problem medium, int axis, double conductivity);

  /// Collective. Gives the model its source.
  Electrode(Model& model, int axis);

  /// Whether any pore reaches the separator.
  [[nodiscard]] bool is_wetted() const { return area_ > 0; }

  /// Collective, once the model is solved.
  [[nodiscard]] double tortuosity_factor(double porosity) const;

 private:
  Model& model_;
  int axis_;
  double area_ = 0;  ///< Of the wetted faces, over a voxel's volume.
  double faces_ = 0;
};

}  // namespace exastep
