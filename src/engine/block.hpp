#pragma once

#include <memory>

#include "backend/device.hpp"
#include "engine/equations.hpp"
#include "grid/patch.hpp"

namespace exastep {

enum class Quantity { field, resistance, source, inverse_capacity };

/// A fed wall's terms, for the block's nodes on it.
struct WallTerms {
  Patch inflow;
  Patch leak;
};

/// A copy on the host of the field and the equations around some nodes.
struct LocalSystem {
  Patch field;
  std::array<Patch, 3> coefficients;
  Operator<double> op;  ///< Points into `coefficients` and the block. It has no mask: ask Block::is_fixed.
  Box inner;            ///< The nodes on no wall.
};

/// One box of the grid on one device: two copies of the field, the coefficients that vary, and halos.
class Block {
 public:
  /// The device memory that such a block takes.
  static double bytes_needed(const Domain& domain, const Box& owned, int depth, Precision precision,
                             const Equations& equations);

  /// Only which terms the equations have matters here. All arrays start as 0.
  Block(std::unique_ptr<Device> device, const Domain& domain, const Box& owned, int depth, Precision precision,
        const Equations& equations);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Box& owned() const { return geometry_.owned; }
  /// Its box adds the halo to the owned nodes, and a layer of zeros beyond each wall.
  [[nodiscard]] const Layout& layout() const { return geometry_.layout; }
  [[nodiscard]] std::byte* field() const { return fields_[current_].get(); }

  /// Rounds to the block's precision.
  void write(Quantity quantity, const Patch& patch);
  [[nodiscard]] Patch read(Quantity quantity, const Box& box);

  void fix(const Point& at) { fixed_.set(layout().index(at)); }
  [[nodiscard]] bool is_fixed(const Point& at) const { return count_fixed(box_at(at)) != 0; }
  [[nodiscard]] Index count_fixed(const Box& box) const { return fixed_.count(layout(), box); }
  [[nodiscard]] WallTerms& wall(int side) { return walls_[side]; }

  /// For the owned nodes in `box`. Their neighbours are current only after an exchange.
  [[nodiscard]] LocalSystem fetch(const Box& box, const Equations& equations);

  /// Comes after all coefficients are written, and before the first `prepare` or `advance`.
  void start(const Equations& equations);

  void prepare(int sweeps, SweepSet measured);

  /// Queues sweeps, at most as many as the halo is deep. `squares` is as for Sweeper::run.
  void advance(int sweeps, SweepSet measured, double* squares);

 private:
  [[nodiscard]] std::vector<Pass> passes_of(int sweeps, SweepSet measured) const;
  [[nodiscard]] std::byte* array_of(Quantity quantity) const;
  [[nodiscard]] std::byte* staging(Index bytes);
  void upload(std::byte* to, const Layout& layout, const Patch& patch);
  template <class Real>
  Operator<Real> device_operator(const Equations& equations);

  std::unique_ptr<Device> device_;
  BlockGeometry geometry_;
  Precision precision_;
  std::array<Memory, 2> fields_;
  int current_ = 0;
  std::array<Memory, 3> coefficients_;  ///< In the order of Quantity.
  BitMask fixed_;
  std::array<WallTerms, max_sides> walls_;
  std::vector<Memory> uploaded_;  ///< The device's copies of `fixed_` and `walls_`.
  Memory staging_;
  Index staging_bytes_ = 0;
  std::unique_ptr<Sweeper> sweeper_;
};

}  // namespace exastep
