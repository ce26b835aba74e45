#pragma once

#include <list>
#include <map>

#include "backend/items/items.hpp"
#include "backend/multigrid/task.hpp"

namespace exastep::multigrid {

/// An algebraic block's equations on its device, as MatrixBlock has them on the host.
struct DeviceMatrix {
  DeviceVector<float> sink;
  DeviceVector<Index> starts;
  DeviceVector<int> neighbours;
  DeviceVector<float> weights;
  std::vector<Index> ghosts;
};

/// One part of a level, and its arrays on one of this rank's devices. An algebraic level's nodes lie along x.
class LevelBlock {
 public:
  LevelBlock(Device& device, int slot, const Box& owned, const Layout& layout);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] int slot() const { return slot_; }
  [[nodiscard]] const Box& owned() const { return owned_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] Indexing indexing() const;
  /// The same arrays, by a node's distance from the first owned one.
  [[nodiscard]] Indexing indexing_from_corner() const;
  /// Where each owned node lies in the arrays, x fastest.
  [[nodiscard]] std::vector<int> node_indices() const;
  [[nodiscard]] Task task(const Step& step, const Box& box) const { return {step, box, owned_.lo[0]}; }

  /// Arrays live as long as the block. `make_array` and `allocate` give zeros.
  float* make_array() { return allocate<float>(layout_.size); }
  template <class Value>
  Value* allocate(Index count) {
    return keep(DeviceVector<Value>(*device_, count));
  }
  template <class Value>
  const Value* upload(const std::vector<Value>& values) {
    return keep(DeviceVector(*device_, values));
  }
  template <class Value>
  Value* keep(DeviceVector<Value> array) {
    sizes_[array.data()] = array.size();
    return as<Value>(arrays_.emplace_back(std::move(array).release()));
  }
  /// One of the block's own arrays.
  template <class Value>
  [[nodiscard]] std::vector<Value> download(const Value* array) const {
    return device_->download(array, sizes_.at(array));
  }

  /// Gives the block the algebraic form.
  void set_matrix(DeviceMatrix matrix);

  Couplings a;
  float* rhs = nullptr;
  float* correction = nullptr;
  float* spare = nullptr;
  float* scaling = nullptr;  ///< 1 / diagonal. The finest level has none.
  /// On an algebraic level, the bits of GroupState::keys, which travel as floats.
  float* keys = nullptr;

 private:
  Device* device_;
  int slot_;
  Box owned_;
  Layout layout_;
  std::vector<Memory> arrays_;
  std::map<const void*, Index> sizes_;
};

/// One array of each of some blocks.
using ArrayList = std::vector<float*>;
using LevelBlocks = std::list<LevelBlock>;

ArrayList arrays_of(const LevelBlocks& blocks, float* LevelBlock::*array);

/// The nodes from 0 up to `count`, along x.
inline Box line_of(Index count) { return {{}, {count, 1, 1}}; }

}  // namespace exastep::multigrid
