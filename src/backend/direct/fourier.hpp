#pragma once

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

  /// The multiplications of a matrix product that take a CPU as long as that transform, for each node of an axis.
  [[nodiscard]] double multiplications(Index axis_nodes) const {
    double each = 15;
    for (const Index radix : radices()) each += radix % 2 == 0 ? 5 : 13 + 2 * static_cast<double>(radix);
    return 20 + each * static_cast<double>(nodes) / static_cast<double>(2 * axis_nodes);
  }
};

/// Gives what the product with an axis's matrices would, and needs none.
class Fourier {
 public:
  virtual ~Fourier() = default;
  virtual void multiply(const Product& product, bool is_forward) const = 0;
};

}  // namespace exastep::direct
