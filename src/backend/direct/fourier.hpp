#pragma once

#include <bit>
#include <complex>
#include <span>
#include <vector>

#include "backend/direct/mode_steps.hpp"

namespace exastep::direct {

/// Held, insulated and periodic sides are mirrors, so that all modes fit a period: their waves are multiples of
/// 2 pi / nodes.
struct Period {
  Index nodes = 0;
  bool is_shifted = false;  ///< They lie midway between those multiples.

  /// Its factors, in the order of a fast Fourier transform's passes.
  [[nodiscard]] std::vector<Index> radices() const {
    std::vector<Index> found;
    Index rest = nodes;
    for (; rest % 4 == 0; rest /= 4) found.push_back(4);
    for (Index factor = 2; rest > 1; ++factor) {
      if (factor * factor > rest) factor = rest;
      for (; rest % factor == 0; rest /= factor) found.insert(found.begin(), factor);
    }
    return found;
  }

  /// The multiplications of a matrix product that take as long as that transform, for each node of an axis.
  [[nodiscard]] double multiplications(Index axis_nodes, bool on_gpu) const {
    if (on_gpu) return 60 * static_cast<double>(nodes) / static_cast<double>(axis_nodes);
    double each = 15;
    for (const Index radix : radices()) each += radix % 2 == 0 ? 5 : 13 + 2 * static_cast<double>(radix);
    return 20 + each * static_cast<double>(nodes) / static_cast<double>(2 * axis_nodes);
  }

  /// Whether a GPU has a transform for it.
  [[nodiscard]] bool fits_gpu() const {
    return nodes >= 64 && nodes <= 2048 && std::has_single_bit(static_cast<std::size_t>(nodes));
  }
};

using Turn = std::complex<double>;

/// How an axis lies in its period. A mode is the sum of two bins, so one transform serves all kinds of mirrors, both
/// ways.
struct PeriodTerms {
  /// A node's or a mode's share in one value of the period.
  struct Term {
    Index place;
    Turn factor;
  };

  PeriodTerms(const Period& period, std::span<const Wave> waves);

  std::vector<Turn> turns;  ///< exp(-2 pi i * place / period)
  std::vector<Term> nodes;
  std::vector<Term> modes;  ///< Two of each.
};

/// Gives what the product with an axis's matrices would, and needs none.
class Fourier {
 public:
  virtual ~Fourier() = default;
  virtual void multiply(const Product& product, bool is_forward) const = 0;
};

}  // namespace exastep::direct
