#pragma once

#include "grid/decomposition.hpp"
#include "linear/direct/separation.hpp"

namespace exastep::direct {

/// How the work array lies on the devices between two stages. Its axes are in the separation's order, and count from
/// the first node that is solved for. Each part is dense.
struct Pencils {
  Decomposition parts;
  /// The axis whose modes have led here from the pencils before. Otherwise an exchange has.
  std::optional<int> transformed;
  int buffer = 0;  ///< Each device has two, in which its parts follow one another.

  [[nodiscard]] Index nodes_on(Endpoint device) const;
};

/// The way from the field's blocks to whole lines along the last axis. The way back is the same.
std::vector<Pencils> plan_pencils(const Model& model, const Separation& separation);

/// The doubles in each of a device's buffers.
std::array<Index, 2> buffer_sizes(const Model& model, const std::vector<Pencils>& way, Endpoint device);

/// The part of a block that is solved for, as the first pencils have it.
Box in_work_order(const Separation& separation, const Box& block);

}  // namespace exastep::direct
