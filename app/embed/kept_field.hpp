#pragma once

#include "app/embed/lent_array.hpp"
#include "equation/problem.hpp"
#include "sweep/sweeps.hpp"

namespace exastep::embed {

/// A copy of a solution that outlives its model: dense, x fastest, in the precision of the arithmetic.
class KeptField {
 public:
  /// Collective. It lies on that GPU, or for -1 on the host. Unless it is `whole`, it has only this rank's nodes.
  KeptField(DistributedField& field, const Problem& problem, int gpu, bool whole);
  KeptField(const KeptField&) = delete;
  KeptField& operator=(const KeptField&) = delete;
  ~KeptField();

  [[nodiscard]] const Box& box() const { return layout_.box; }
  [[nodiscard]] LentArray array() const;

  /// A PNG, of the middle plane in 3D. Empty if it has no nodes.
  [[nodiscard]] std::string picture() const;

 private:
  [[nodiscard]] ArrayView view() const;
  void put(const Patch& patch);
  void gather(DistributedField& field);

  Grid grid_;
  bool y_down_;
  Precision precision_;
  int gpu_;
  Layout layout_;
  std::unique_ptr<Device> device_;
  Memory memory_;
};

}  // namespace exastep::embed
