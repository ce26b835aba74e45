#pragma once

#include <memory>
#include <span>
#include <vector>

namespace exastep::tune {

/// Regression with the covariance exp(-sum of weight * distance). A feature's distance is its difference, but at most
/// 1, so whole numbers act as labels. The weights are learnt, and kept from one fit to the next.
class GaussianProcess {
 public:
  struct Prediction {
    double mean;
    double deviation;
  };

  explicit GaussianProcess(std::vector<double> usual_weights);
  ~GaussianProcess();

  /// `points` holds the features of one point after another. `targets` should have mean 0 and variance 1.
  void fit(std::span<const float> points, std::span<const double> targets, int learning_steps);
  [[nodiscard]] std::vector<Prediction> predict(std::span<const float> points) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace exastep::tune
