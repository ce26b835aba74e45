#pragma once

#include <map>

#include "backend/direct/kernels.hpp"
#include "linear/direct/pencils.hpp"

namespace exastep::direct {

/// Solves for the field's error, from its residual, and takes it off. Only rounding is left, and a second correction
/// shows how much. Every call that is not a plain accessor is collective.
class Corrector {
 public:
  /// Comes after the model has started. It compiles and allocates. Throws TooLarge.
  Corrector(Model& model, Separation separation);

  /// Comes first, and again when the mass or a transfer has changed. It keeps the modes that still hold.
  /// Each node then loses mass * capacity * (u - anchor), where the anchor is the spare field. Corrections are solved
  /// for a mass of at least `least_mass`. The mean of a body that loses nothing else is then the caller's.
  void build(double mass = 0, double least_mass = 0);
  /// For other values of the same equations. The order of the axes must be the same, and a `build` must follow.
  void take(Separation separation) { separation_ = std::move(separation); }
  /// Sets the anchor to field + beyond * (field - anchor).
  void move_anchor(double beyond);
  /// Only without mass. From now on the spare field, which starts at 0, gathers what the field's rounding loses.
  void compensate();
  void end_compensation() { is_compensated_ = false; }
  [[nodiscard]] bool is_compensated() const { return is_compensated_; }

  /// Returns the size of the greatest correction. The halos must be current, and are left so, with the devices idle.
  double correct();
  /// Of a rank with one block at most. `arrays` has what is the caller's. With `is_levelled`, as in LineSystems.
  void queue_afresh(const FreshSolve& arrays, bool is_levelled);
  /// Waits for that. It is of this rank's nodes.
  Audit take_audit() { return workers_.front().kernels->take_audit(); }

 private:
  /// Either a Fourier transform or two matrices.
  struct Transform {
    std::unique_ptr<Fourier> fourier;
    Memory forward;
    Memory backward;
  };
  struct Worker {
    std::unique_ptr<Kernels> kernels;
    std::array<Memory, 2> buffers;
    std::array<std::shared_ptr<Transform>, 2> transforms;  ///< With `modes`, by axis. Like axes share one.
    std::array<Memory, 2> modes;
    Memory layers;
  };
  /// One of this rank's parts of some pencils.
  struct Part {
    Box box;
    int slot;
    double* values;
  };

  Transform make_transform(int slot, const ModalAxis& axis, const AxisModes& modes);
  void connect(std::size_t stage);
  /// Calls `visit(step, op, kernels)` for each block. The step has no job yet.
  template <class Visit>
  void for_each_block(Visit visit);
  void run_on_nodes(NodeJob job, double beyond = 0);
  /// From the pencils before `stage` to its own, or back.
  void pass(std::size_t stage, bool is_forward);
  void solve_lines(bool is_levelled);
  /// Turns the loads in the work array into the solution.
  void invert(bool is_levelled = false);

  Model& model_;
  Separation separation_;
  std::vector<Pencils> way_;
  std::vector<Worker> workers_;                                 ///< By slot.
  std::vector<std::vector<Part>> parts_;                        ///< By stage of the way.
  std::map<std::pair<std::size_t, bool>, Exchange> exchanges_;  ///< By the arguments of `pass`.
  std::array<std::optional<ModalAxis>, 2> built_;
  std::array<std::vector<Mode>, 2> unscaled_modes_;
  double mass_ = 0;
  double solved_mass_ = 0;
  bool is_compensated_ = false;
};

/// Empty where the axis takes matrices.
std::optional<Period> fourier_period(const Model& model, const ModalAxis& axis);

/// Collective. Says what is lacking, unless a corrector's arrays and messages fit the memory that is free.
std::optional<std::string> lack_of_room(const Model& model, const Separation& separation,
                                        const std::vector<Pencils>& way);

}  // namespace exastep::direct
