#include "tools/tune/search/gaussian_process.hpp"

// The matrices are small, and a second thread would only make results depend on the machine's load.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Cholesky>

namespace exastep::tune {
namespace {

using Eigen::ArrayXf;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

/// Of the targets' variance. It also keeps the factorisation safe in single precision.
constexpr float noise = 0.005F;
/// How far a weight's logarithm is expected to lie from the usual one.
constexpr float prior_spread = 0.7F;
constexpr float learning_rate = 0.2F;

/// A row for each point.
MatrixXf matrix_of(std::span<const float> points, Index features) {
  return Eigen::Map<const MatrixXf>(points.data(), features, std::ssize(points) / features).transpose();
}

}  // namespace

struct GaussianProcess::State {
  explicit State(std::vector<double> weights) : usual_weights(std::move(weights)) {}

  std::vector<double> usual_weights;
  ArrayXf shifts = ArrayXf::Zero(std::ssize(usual_weights));  ///< Of the weights' logarithms from the usual ones.
  MatrixXf known;
  MatrixXf inverse;  ///< Of the known points' covariance.
  VectorXf amplitudes;

  [[nodiscard]] float weight(Index feature) const { return usual_weights[feature] * std::exp(shifts[feature]); }

  static auto distances(const MatrixXf& points, Index feature, float value) {
    return (points.col(feature).array() - value).abs().min(1.0F);
  }

  /// A column for each known point.
  [[nodiscard]] MatrixXf covariance(const MatrixXf& points) const {
    MatrixXf exponents = MatrixXf::Zero(points.rows(), known.rows());
    for (Index feature = 0; feature < known.cols(); ++feature) {
      const float scale = weight(feature);
      for (Index j = 0; j < known.rows(); ++j)
        exponents.col(j).array() -= scale * distances(points, feature, known(j, feature));
    }
    // Smaller covariances would only lead to denormal numbers, which are slow.
    return exponents.array().max(-20.0F).exp();
  }

  MatrixXf solve(const VectorXf& targets) {
    MatrixXf own = covariance(known);
    const MatrixXf identity = MatrixXf::Identity(own.rows(), own.cols());
    inverse = (own + noise * identity).llt().solve(identity);
    amplitudes = inverse * targets;
    return own;
  }

  /// One bounded step up the marginal likelihood times the prior.
  void learn(const MatrixXf& own) {
    const MatrixXf pull = (amplitudes * amplitudes.transpose() - inverse).cwiseProduct(own);
    for (Index feature = 0; feature < known.cols(); ++feature) {
      float sum = 0;
      for (Index j = 0; j < known.rows(); ++j)
        sum += (pull.col(j).array() * distances(known, feature, known(j, feature))).sum();
      const float slope = -weight(feature) * sum / 2 - shifts[feature] / (prior_spread * prior_spread);
      shifts[feature] += learning_rate * slope / (1 + std::abs(slope));
    }
  }
};

GaussianProcess::GaussianProcess(std::vector<double> usual_weights)
    : state_(std::make_unique<State>(std::move(usual_weights))) {}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::fit(std::span<const float> points, std::span<const double> targets, int learning_steps) {
  state_->known = matrix_of(points, std::ssize(state_->usual_weights));
  const VectorXf wanted = Eigen::Map<const Eigen::VectorXd>(targets.data(), std::ssize(targets)).cast<float>();
  for (int step = 0; step < learning_steps; ++step) state_->learn(state_->solve(wanted));
  state_->solve(wanted);
}

std::vector<GaussianProcess::Prediction> GaussianProcess::predict(std::span<const float> points) const {
  const MatrixXf shared = state_->covariance(matrix_of(points, std::ssize(state_->usual_weights)));
  const VectorXf means = shared * state_->amplitudes;
  const VectorXf explained = (shared * state_->inverse).cwiseProduct(shared).rowwise().sum();
  std::vector<Prediction> predictions(means.size());
  for (Index i = 0; i < means.size(); ++i) predictions[i] = {means[i], std::sqrt(std::max(1 - explained[i], 0.0F))};
  return predictions;
}

}  // namespace exastep::tune
