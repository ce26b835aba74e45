// Bayesian search. It sees only the order of the results, so the scale, the sign and the outliers of a figure do not
// matter, and a failure is just the worst.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tools/tune/search/gaussian_process.hpp"
#include "tools/tune/search/strategy.hpp"

namespace exastep::tune {
namespace {

constexpr std::size_t random_start = 8;
/// The model's time grows with the cube of this. Past it, it keeps the best and an even sample of the rest.
constexpr std::size_t most_modelled = 200;
/// Each round scores the neighbours of this many of the best, and some configurations from further away.
constexpr std::size_t leaders = 5;
constexpr int random_candidates = 200;
constexpr int mutations = 200;
constexpr int climbs = 2;
constexpr int learning_steps = 2;
/// Standard deviations in the bound. Kernels' optima are narrow and far apart, which repays exploring.
constexpr double exploration = 3;

/// What the model sees of configurations: for each parameter, whether values are equal, how far apart they lie among
/// its values, and whether they are powers of two.
class Encoding {
 public:
  explicit Encoding(const Parameters& parameters) {
    const auto varies = [](const Parameter& parameter) { return parameter.values.size() > 1; };
    const double share = 1.5 / static_cast<double>(std::count_if(parameters.begin(), parameters.end(), varies));
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::vector<Value>& values = parameters[i].values;
      if (!varies(parameters[i])) continue;
      std::vector<float> labels(values.size());
      std::iota(labels.begin(), labels.end(), 0.0F);
      const bool is_ordered = values.size() > 2 && std::all_of(values.begin(), values.end(), number_of);
      add(i, labels, share * (is_ordered ? 0.4 : 1));
      if (!is_ordered) continue;
      add(i, places_of(values), share * 1.2);
      std::vector<float> powers(values.size());
      std::transform(values.begin(), values.end(), powers.begin(), is_power_of_two);
      add(i, powers, share * 0.5);
    }
  }

  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

  void append(const Config& config, std::vector<float>& points) const {
    for (const auto& [parameter, by_position] : tables_) points.push_back(by_position[config[parameter]]);
  }

 private:
  static bool is_power_of_two(const Value& value) {
    int exponent = 0;
    return std::frexp(*number_of(value), &exponent) == 0.5;
  }

  static std::vector<float> places_of(const std::vector<Value>& values) {
    std::vector<std::size_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](auto one, auto other) { return number_of(values[one]) < number_of(values[other]); });
    std::vector<float> places(values.size());
    for (std::size_t i = 0; i < order.size(); ++i)
      places[order[i]] = static_cast<float>(i) / static_cast<float>(order.size() - 1);
    return places;
  }

  void add(std::size_t parameter, const std::vector<float>& by_position, double weight) {
    if (std::equal(by_position.begin() + 1, by_position.end(), by_position.begin())) return;
    tables_.emplace_back(parameter, by_position);
    weights_.push_back(weight);
  }

  std::vector<std::pair<std::size_t, std::vector<float>>> tables_;
  std::vector<double> weights_;
};

class ModelSearch final : public Strategy {
 public:
  ModelSearch(const Space& space, const Goal& goal, std::uint64_t seed)
      : space_(space),
        goal_(goal),
        encoding_(space.parameters()),
        model_(encoding_.weights()),
        shuffle_(space.size(), seed),
        random_(~seed) {}

  std::vector<Config> propose(const Evaluations& done, std::size_t ahead) override {
    for (std::size_t i = visited_.size(); i < done.size(); ++i) visited_.insert(*space_.index_of(done[i].config));
    if (done.size() < random_start) return unvisited(ahead + 1);
    const std::vector<std::size_t> order = order_of(done);
    fit(done, order);

    scores_.clear();
    std::vector<Config> candidates = unvisited(1);
    for (int i = 0; i < random_candidates; ++i) candidates.push_back(space_.at(below(space_.size())));
    for (std::size_t i = 0; i < std::min(leaders, order.size()); ++i) add_neighbours(done[order[i]].config, candidates);
    for (int i = 0; i < mutations; ++i)
      candidates.push_back(mutated(done[order[below(std::min(2 * leaders, order.size()))]].config));
    score(candidates);
    for (int climb = 0; climb < climbs; ++climb) {
      candidates.clear();
      for (const Config& config : most_promising(3)) add_neighbours(config, candidates);
      score(candidates);
    }
    return most_promising(ahead + 1);
  }

 private:
  std::int64_t below(std::uint64_t bound) { return static_cast<std::int64_t>(random_() % bound); }

  std::vector<Config> unvisited(std::size_t count) {
    while (visited_.contains(shuffle_.at(shuffled_))) ++shuffled_;
    std::vector<Config> configs;
    for (std::int64_t i = shuffled_; i < space_.size() && configs.size() < count; ++i) {
      if (!visited_.contains(shuffle_.at(i))) configs.push_back(space_.at(shuffle_.at(i)));
    }
    return configs;
  }

  /// From the best to the worst, by this round's aim. A front is sought with new weights in each round, and a limit on
  /// the slowdown needs the fastest found too.
  std::vector<std::size_t> order_of(const Evaluations& done) {
    if (goal_.max_slowdown && done.size() % 3 == 0) return ranked(done, goal_, {time_ms});
    if (goal_.objectives.size() == 1) return ranked(done, goal_, goal_.objectives.front());
    std::vector<double> worst(done.size());
    std::vector<double> sum(done.size());
    for (const Objective& objective : goal_.objectives) {
      const double weight = std::pow(static_cast<double>(1 + below(1000)), 2);
      const std::vector<std::size_t> order = ranked(done, goal_, objective);
      double place = 0;
      for (std::size_t i = 0; i < order.size(); ++i) {
        const auto figure = [&](std::size_t at) { return done[order[at]].result.figure(objective.figure); };
        if (i == 0 || figure(i) != figure(i - 1)) place = static_cast<double>(i + 1);
        worst[order[i]] = std::max(worst[order[i]], weight * place);
        sum[order[i]] += weight * place;
      }
    }
    std::vector<std::size_t> order = ranked(done, goal_, goal_.objectives.front());
    std::stable_sort(order.begin(), order.begin() + count_admitted(done, goal_),
                     [&](std::size_t one, std::size_t other) {
                       return worst[one] + sum[one] / 20 < worst[other] + sum[other] / 20;
                     });
    return order;
  }

  void fit(const Evaluations& done, const std::vector<std::size_t>& order) {
    const std::size_t count = std::min(order.size(), most_modelled);
    const std::size_t best = count / 2;
    const auto correct = std::count_if(done.begin(), done.end(),
                                       [](const Evaluation& each) { return each.result.verdict == Verdict::correct; });
    std::vector<float> points;
    std::vector<double> targets;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t place = i < best ? i : best + (i - best) * (order.size() - best) / (count - best);
      encoding_.append(done[order[place]].config, points);
      // Failures tie.
      targets.push_back(-std::min<double>(place, correct));
    }
    const double mean = std::accumulate(targets.begin(), targets.end(), 0.0) / static_cast<double>(count);
    for (double& target : targets) target -= mean;
    const double spread = std::sqrt(std::inner_product(targets.begin(), targets.end(), targets.begin(), 1e-12) /
                                    static_cast<double>(count));
    for (double& target : targets) target /= spread;
    model_.fit(points, targets, learning_steps);
  }

  void add_neighbours(Config config, std::vector<Config>& candidates) {
    constexpr std::int64_t most_values = 32;
    for (std::size_t i = 0; i < config.size(); ++i) {
      const int own = config[i];
      const std::int64_t count = std::ssize(space_.parameters()[i].values);
      for (std::int64_t j = 0; j < std::min(count, most_values); ++j) {
        config[i] = j;
        // Of a long list: the two next to its own, and some at random.
        if (count > most_values)
          config[i] = j < 2 ? std::clamp<std::int64_t>(own + 2 * j - 1, 0, count - 1) : below(count);
        if (config[i] != own) candidates.push_back(config);
      }
      config[i] = own;
    }
  }

  /// Restrictions often allow a change only together with another.
  Config mutated(Config config) {
    for (std::int64_t changes = 2 + below(3); changes > 0; --changes) {
      const std::int64_t parameter = below(config.size());
      config[parameter] = below(space_.parameters()[parameter].values.size());
    }
    return config;
  }

  /// Those that are valid and new get an upper confidence bound.
  void score(const std::vector<Config>& candidates) {
    std::vector<std::int64_t> indices;
    std::vector<float> points;
    for (const Config& config : candidates) {
      const auto index = space_.index_of(config);
      if (!index || visited_.contains(*index) || !scores_.emplace(*index, 0).second) continue;
      indices.push_back(*index);
      encoding_.append(config, points);
    }
    if (indices.empty()) return;
    const auto predictions = model_.predict(points);
    for (std::size_t i = 0; i < indices.size(); ++i)
      scores_[indices[i]] = predictions[i].mean + exploration * predictions[i].deviation;
  }

  [[nodiscard]] std::vector<Config> most_promising(std::size_t count) const {
    std::vector<std::pair<double, std::int64_t>> all;
    all.reserve(scores_.size());
    for (const auto& [index, score] : scores_) all.emplace_back(-score, index);
    std::vector<Config> configs(std::min(count, all.size()));
    std::partial_sort(all.begin(), all.begin() + std::ssize(configs), all.end());
    for (std::size_t i = 0; i < configs.size(); ++i) configs[i] = space_.at(all[i].second);
    return configs;
  }

  const Space& space_;
  const Goal& goal_;
  Encoding encoding_;
  GaussianProcess model_;
  Shuffle shuffle_;
  std::int64_t shuffled_ = 0;  ///< All before it are visited.
  std::mt19937_64 random_;
  std::set<std::int64_t> visited_;
  std::map<std::int64_t, double> scores_;
};

}  // namespace

std::unique_ptr<Strategy> make_model_search(const Space& space, const Goal& goal, std::uint64_t seed) {
  return std::make_unique<ModelSearch>(space, goal, seed);
}

}  // namespace exastep::tune
