#pragma once

#include "backend/cpu/half_rows.hpp"
#include "backend/cpu/stencil/assembly.hpp"
#include "backend/cpu/stencil/native.hpp"
#include "backend/stencil_runner.hpp"
#include "stencil/unrolled.hpp"

namespace exastep::cpu {

/// A stage's code, ready to run.
struct Runnable {
  Runnable(const stencil::Program& program, const stencil::Code& code, Index vector_bytes);

  Assembly assembly;
  NativeCode native;
  NativeCode streaming;
  NativeCode narrow;
};

struct Assembled {
  Assembled(const stencil::Program& program, Index vector_bytes);

  [[nodiscard]] const Runnable& code_of(int stage, stencil::Stage::Sides sides) const {
    return codes[3 * stage + static_cast<int>(sides)];
  }

  std::vector<Runnable> codes;
  Index noises = 0;  ///< The most that any has, like the next.
  Index temporaries = 0;
};

/// Several sweeps, each of whose jobs follows the last by some slices.
struct Wavefront {
  Wavefront(const stencil::Program& program, int sweeps);

  stencil::Unrolled pass;
  std::vector<Index> lags;    ///< Of each job.
  std::vector<Index> rings;   ///< The slices that each array must keep.
  std::vector<bool> is_read;  ///< Of each array.
};

/// What every tile of a pass shares.
template <class Real>
struct TilePass {
  const Layout& layout;
  const Assembled& assembled;
  const Wavefront& wavefront;
  const StencilArguments& arguments;
  Machine<Real> machine;
  HalfRows halves;
  bool streams;  ///< Its outputs are too large for the caches.

  /// Takes a tile through all sweeps. `scratch` is the thread's own.
  void run(const Box& tile, std::vector<Real>& scratch) const;
};

}  // namespace exastep::cpu
