#pragma once

#include "model/robin_sampler.hpp"

namespace exastep {

/// Knows where a model's blocks keep data that changes in time, so that an update visits nothing else.
class ChangingData {
 public:
  /// Collective. The blocks hold the data of time 0.
  explicit ChangingData(Model& model);

  /// Model::set_time.
  void set_time(double time);

 private:
  /// A field that gives some nodes their values, and its latest values there.
  struct DirichletData {
    const Field* field;
    Patch values;
  };

  struct BlockData {
    BlockOperator* op = nullptr;
    std::array<std::vector<RobinSampler>, max_sides> robin_samplers;
    std::vector<Box> dirichlet;                       ///< As the block places them.
    std::vector<std::vector<DirichletData>> origins;  ///< Of each such box. There are several where sides meet.
  };

  void find_dirichlet(BlockData& data, const Box& box, const Point& shift) const;
  void write_source(BlockOperator& op, double time) const;
  void write_boundaries(BlockData& data, double time) const;
  void write_dirichlet(BlockData& data, double time) const;

  Model& model_;
  std::vector<BlockData> blocks_;
  double time_ = 0;
};

}  // namespace exastep
