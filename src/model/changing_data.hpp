#pragma once

#include "model/robin_sampler.hpp"

namespace exastep {

/// Knows where a model's blocks keep data that changes in time, so that an update visits nothing else.
class ChangingData {
 public:
  /// Collective. The blocks hold the data of time 0, but for an expression's.
  explicit ChangingData(Model& model);

  /// The steps whose data the devices can hold at once. It is the same on all ranks.
  [[nodiscard]] int most_steps() const { return most_steps_; }

  /// Model::set_time.
  void set_time(double time);
  /// Model::feed.
  void feed(std::span<const double> times);
  /// Makes the next `set_time` write all again.
  void forget_time() { time_.reset(); }

 private:
  /// A field that gives some nodes their values, and its values there at time 0.
  struct Origin {
    const Field* field;
    Patch values;
  };

  /// Dirichlet nodes with the same origins, of which there are several where sides meet. One may stand for many.
  struct GivenBox {
    std::vector<Origin> origins;
    Index first_value = 0;
  };

  struct BlockData {
    BlockOperator* op = nullptr;
    std::vector<RobinSampler> samplers;
    std::vector<GivenBox> given;
    std::map<Index, Index> shared_values;  ///< By the mark of origins that are uniform.
  };

  void find_robin(BlockData& data, const Image& image, ChangingParts& parts) const;
  void find_dirichlet(BlockData& data, const Image& image, ChangingParts& parts) const;
  void add_dirichlet(BlockData& data, const Box& box, const Point& shift, ChangingParts& parts) const;
  [[nodiscard]] std::vector<double> values_of(const GivenBox& box, double time) const;
  void check_source(const BlockOperator& op, std::span<const double> times) const;
  void write_source(BlockOperator& op, double time) const;
  /// Of steps from each of `starts` to each of `ends`. The Robin terms are left out unless `with_sides`.
  void write_sheets(BlockData& data, std::span<const double> starts, std::span<const double> ends,
                    bool with_sides) const;

  Model& model_;
  std::vector<BlockData> blocks_;
  bool is_source_sound_ = true;  ///< Whether an expression is sure to be in range throughout the run.
  int most_steps_ = 1;
  std::optional<double> time_;
};

}  // namespace exastep
