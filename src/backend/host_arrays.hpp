#pragma once

#include "backend/array_work.hpp"

namespace exastep {

/// On all threads.
class HostArrayWork final : public ArrayWork {
 public:
  /// Without vectors, it is the oracle of the others.
  explicit HostArrayWork(bool uses_vectors) : uses_vectors_(uses_vectors) {}

  ValueRange convert(const ArrayView& to, const Point& shift, const LabelledView& from, const Box& box,
                     Scaling scaling) override;
  void assign(const ArrayView& to, const Box& box, double value, bool adds) override;
  void survey(const SurveySetup& block, Goal goal, const Box& box, Survey& total) override;
  void sum_fluxes(const SurveySetup& block, std::span<const FluxPiece> pieces, const FluxData& data,
                  std::span<ExactSum> sums) override;

 private:
  bool uses_vectors_;
};

/// Between two arrays of one format in the host's memory, on all threads.
void copy_numbers(const ArrayView& to, const ArrayView& from, const Box& box);

}  // namespace exastep
