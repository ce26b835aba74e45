#include "linear/jacobi/convergence.hpp"

#include <cmath>

namespace exastep {

Convergence::Convergence(double reference, double tolerance, double target, Index patience, std::optional<Index> limit,
                         ProgressReport progress)
    : reference_(reference),
      tolerance_(tolerance),
      target_(target),
      limit_(limit),
      progress_(std::move(progress)),
      next_review_(patience) {}

bool Convergence::wants(Index sweep) {
  if (sweep < next_measured_) return false;
  next_measured_ = sweep + gap_;
  return true;
}

void Convergence::observe(Index iteration, double norm) {
  const double residual = norm / reference_;
  const double decay = std::log(latest_ / residual) / static_cast<double>(iteration - latest_iteration_);
  std::optional<double> left;
  if (decay > 0 && std::isfinite(decay) && target_ > 0) left = std::max(0.0, std::log(residual / target_) / decay);
  latest_ = residual;
  latest_iteration_ = iteration;

  // Measuring costs time, so it is rare while the target is far and in every sweep when it is near.
  const auto furthest = static_cast<double>(std::min(longest_unwatched, iteration / 4));
  gap_ = static_cast<Index>(std::min(left.value_or(HUGE_VAL) / 4, furthest));
  next_measured_ = std::min(next_measured_, iteration + gap_);
  if (limit_) left = std::min(left.value_or(HUGE_VAL), static_cast<double>(*limit_ - iteration));
  if (progress_) progress_({iteration, residual, std::nullopt, left});
  remember(iteration);

  window_low_ = std::min(window_low_, residual);
  if (!std::isfinite(residual)) {
    verdict_ = Verdict::overflowed;
  } else if (residual <= target_) {
    verdict_ = Verdict::reached;
  } else if (verdict_ == Verdict::running && iteration >= next_review_) {
    verdict_ = review(iteration);
  }
}

Convergence::Verdict Convergence::review(Index iteration) {
  constexpr double level = 1e-6;
  constexpr int most_reviews_without_low = 10;
  const bool is_level = std::abs(window_low_ - last_window_low_) <= level * window_low_;
  reviews_without_low_ = window_low_ < lowest_ * (1 - level) ? 0 : reviews_without_low_ + 1;
  lowest_ = std::min(lowest_, window_low_);
  last_window_low_ = std::exchange(window_low_, HUGE_VAL);
  next_review_ = iteration + iteration / 2;
  if (is_level || reviews_without_low_ >= most_reviews_without_low) return Verdict::stalled;
  return reviews_without_low_ > 0 ? Verdict::no_new_low : Verdict::running;
}

void Convergence::resume(double target, double checked) {
  target_ = target;
  last_checked_ = checked;
  verdict_ = Verdict::running;
}

void Convergence::keep(SavedState& state) {
  double tolerance = tolerance_;
  auto verdict = static_cast<int>(verdict_);
  state.keep("tolerance", tolerance);
  state.keep("verdict", verdict);
  state.keep("target", target_);
  state.keep("last_surveyed", last_checked_);
  state.keep("latest", latest_);
  state.keep("latest_iteration", latest_iteration_);
  state.keep("next_measured", next_measured_);
  state.keep("gap", gap_);
  state.keep("next_review", next_review_);
  state.keep("window_low", window_low_);
  state.keep("last_window_low", last_window_low_);
  state.keep("lowest", lowest_);
  state.keep("reviews_without_low", reviews_without_low_);
  state.keep("history_iterations", history_.iterations);
  state.keep("history_values", history_.values);
  state.keep("history_spacing", history_spacing_);
  verdict_ = static_cast<Verdict>(verdict);
  if (tolerance == tolerance_) return;
  last_checked_ = HUGE_VAL;
  verdict_ = Verdict::reached;
}

void Convergence::remember(Index iteration) {
  constexpr std::size_t most_entries = 512;
  if (!history_.iterations.empty() && iteration - history_.iterations.back() < history_spacing_) return;
  history_.add(iteration, latest_);
  if (history_.values.size() < most_entries) return;
  History thinned;
  for (std::size_t i = 0; i < most_entries; i += 2) thinned.add(history_.iterations[i], history_.values[i]);
  history_ = std::move(thinned);
  history_spacing_ = 2 * iteration / static_cast<Index>(most_entries);
}

}  // namespace exastep
