#include "tools/tune/search/strategy.hpp"

namespace exastep::tune {
namespace {

/// Takes the configurations in an order that is fixed beforehand.
class FixedOrder final : public Strategy {
 public:
  FixedOrder(const Space& space, std::optional<Shuffle> shuffle) : space_(space), shuffle_(std::move(shuffle)) {}

  std::vector<Config> propose(const Evaluations& done, std::size_t ahead) override {
    std::vector<Config> next;
    for (auto i = std::ssize(done); i < space_.size() && next.size() <= ahead; ++i) {
      next.push_back(space_.at(shuffle_ ? shuffle_->at(i) : i));
    }
    return next;
  }

 private:
  const Space& space_;
  std::optional<Shuffle> shuffle_;
};

}  // namespace

std::int64_t Shuffle::at(std::int64_t position) {
  const auto held_at = [&](std::int64_t place) { return moved_.contains(place) ? moved_[place] : place; };
  // Fisher and Yates's, with only the swapped places stored. The standard's distributions differ between libraries.
  for (auto next = std::ssize(drawn_); next <= position; ++next) {
    const auto place = next + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(size_ - next));
    drawn_.push_back(held_at(place));
    const std::int64_t displaced = held_at(next);
    moved_[place] = displaced;
  }
  return drawn_[position];
}

const std::vector<std::string>& strategy_names() {
  static const std::vector<std::string> names{"model", "random", "exhaustive"};
  return names;
}

std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, const Goal& goal,
                                        std::uint64_t seed) {
  if (name == "model") return make_model_search(space, goal, seed);
  return std::make_unique<FixedOrder>(space,
                                      name == "random" ? std::optional(Shuffle(space.size(), seed)) : std::nullopt);
}

}  // namespace exastep::tune
