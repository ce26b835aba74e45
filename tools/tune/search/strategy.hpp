#pragma once

#include <memory>
#include <random>

#include "tools/tune/goal.hpp"

namespace exastep::tune {

/// Chooses what to evaluate. Its choices depend on the seed and the results alone, so a run that is resumed takes the
/// same path.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// The first is the one to evaluate; up to `ahead` more are likely to follow. `done` holds each earlier first, and
  /// is smaller than the space.
  virtual std::vector<Config> propose(const Evaluations& done, std::size_t ahead) = 0;
};

const std::vector<std::string>& strategy_names();

/// The space and the goal must outlive it.
std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, const Goal& goal,
                                        std::uint64_t seed);

std::unique_ptr<Strategy> make_model_search(const Space& space, const Goal& goal, std::uint64_t seed);

/// The numbers below `size` in a random order, made only as far as they are asked for.
class Shuffle {
 public:
  Shuffle(std::int64_t size, std::uint64_t seed) : size_(size), random_(seed) {}
  std::int64_t at(std::int64_t position);

 private:
  std::int64_t size_;
  std::mt19937_64 random_;
  std::vector<std::int64_t> drawn_;
  std::map<std::int64_t, std::int64_t> moved_;
};

}  // namespace exastep::tune
