#pragma once

#include "equation/field.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// The voxels of a segmented image, counted. Phases are numbered as the levels of their field. Faces and edges on a
/// side count only if that is periodic.
class Morphology {
 public:
  /// Collective. The ranks' `boxes` cover the grid once. `phases` has up to 256 levels, and no node without a value.
  Morphology(const Communicator& group, const Grid& grid, const Field& phases, const std::vector<Box>& boxes);

  [[nodiscard]] double volume_fraction(std::size_t phase) const;
  /// Of the faces between two phases.
  [[nodiscard]] double area(std::size_t phase, std::size_t other) const;

  /// Of the edges whose four voxels have three phases or more. In 2D those are corners, of length 1.
  [[nodiscard]] double triple_length() const;
  [[nodiscard]] double triple_edge_fraction() const;

  /// All in one array, which threads and ranks add up.
  struct Counts {
    std::size_t phases;
    /// The spare ones keep two threads' arrays off one cache line.
    std::vector<Index> all = std::vector<Index>(faces(3, 0, 0) + 16);

    static std::size_t triple_edges(int along) { return along; }
    static std::size_t voxels(std::size_t phase) { return 3 + phase; }
    [[nodiscard]] std::size_t faces(int axis, std::size_t below, std::size_t above) const {
      return 3 + phases + (axis * phases + below) * phases + above;
    }
  };

 private:
  Grid grid_;
  Counts counts_;
};

}  // namespace exastep
