#pragma once

#include "backend/node_fluxes.hpp"
#include "backend/sweeper.hpp"
#include "equation/coefficients.hpp"
#include "grid/array_view.hpp"
#include "mpi/exact_sum.hpp"

namespace exastep {

/// A block's equations and its field, whose halos are current.
struct SurveySetup {
  SweepSetup setup;
  const std::byte* field = nullptr;
  unsigned value_sides = 0;  ///< With `digit`, as in Surveyed.
  double digit = 0;

  /// Calls `visit` with that as a Surveyed of the field's type.
  template <class Visit>
  void visit(Visit visit) const {
    with_stored(setup.precision, [&]<class Stored>(Stored) {
      visit(Surveyed<Stored>{setup.signature, std::get<Operator<RealOf<Stored>>>(setup.op),
                             reinterpret_cast<const Stored*>(field), value_sides, digit});
    });
  }
};

struct Survey {
  Findings<double> found;
  std::array<ExactSum, survey_sums> sums;
};

inline FluxPiece piece_of(const Box& box, Index first, int part) {
  return {{box.lo[0], box.lo[1], box.lo[2]}, {box.hi[0], box.hi[1], box.hi[2]}, first, part};
}

inline Box box_of(const FluxPiece& piece) { return {std::to_array(piece.lo), std::to_array(piece.hi)}; }

/// Set-up and analysis that a device does where its arrays lie, on its main queue.
class ArrayWork {
 public:
  virtual ~ArrayWork() = default;

  /// For the work of every library on this device.
  virtual void wait_for_all() {}

  /// Writes the nodes of `box`, moved by `shift`, and waits for that. One of the arrays may lie in the host's memory.
  /// The range is that before the scaling.
  virtual ValueRange convert(const ArrayView& to, const Point& shift, const LabelledView& from, const Box& box,
                             Scaling scaling) = 0;

  /// Queues writing a value to the nodes of `box`, or adding it to theirs.
  virtual void assign(const ArrayView& to, const Box& box, double value, bool adds) = 0;

  /// Adds what it finds at some owned nodes.
  virtual void survey(const SurveySetup& block, Goal goal, const Box& box, Survey& total) = 0;

  /// `sums` has each FluxSum, and then each part's. The data's arrays are the device's or its staging memory.
  virtual void sum_fluxes(const SurveySetup& block, std::span<const FluxPiece> pieces, const FluxData& data,
                          std::span<ExactSum> sums) = 0;
};

}  // namespace exastep
