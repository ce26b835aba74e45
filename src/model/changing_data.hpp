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
  /// A field that holds some nodes, and its latest values there.
  struct Holder {
    const Field* field;
    Patch values;
  };

  struct BlockData {
    Block* block = nullptr;
    std::array<std::vector<WallFeed>, max_sides> feeds;
    std::vector<Box> held;                     ///< As the block places them.
    std::vector<std::vector<Holder>> holders;  ///< Of each such box. There are several where sides meet.
  };

  void find_held(BlockData& data, const Box& box, const Point& shift) const;
  void write_source(Block& block, double time) const;
  void write_walls(BlockData& data, double time) const;
  void write_held(BlockData& data, double time) const;

  Model& model_;
  std::vector<BlockData> blocks_;
  double time_ = 0;
};

}  // namespace exastep
