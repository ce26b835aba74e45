#pragma once

#include "backend/device.hpp"
#include "tools/bench/pattern.hpp"

namespace exastep::bench {

/// Memory that messages go from or to: a GPU's, or the host's if `gpu` is null.
class Buffer {
 public:
  /// Host memory starts at a page. Throws RunError if there is not enough.
  Buffer(Device* gpu, Index bytes);
  Buffer(Device* gpu, Memory memory) : gpu_(gpu), memory_(std::move(memory)) {}

  [[nodiscard]] std::byte* at(Index offset) const { return memory_.get() + offset; }

  /// Both are done on return.
  void fill(Index offset, const Pattern& pattern) const;
  [[nodiscard]] Index count_wrong(Index offset, const Pattern& expected) const;

 private:
  Device* gpu_;
  Memory memory_;
};

}  // namespace exastep::bench
