// The GPU's side of the reduction lesson. nvcc reads this header too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace exastep::lesson {

struct Step {
  std::string name;
  std::string change;    ///< What it does differently from the step before.
  std::string obstacle;  ///< Why it cannot run on this GPU. Empty if it can.
};

struct Gpu {
  std::string name;
  std::string bus;
  int driver = 0;  ///< The newest CUDA that it supports: 12030 for 12.3.
  double peak_bytes_per_second = 0;
};

/// An array on the first visible GPU, and the ways to sum it. The last of the steps is cub::DeviceReduce.
/// Everything throws RunError.
class Reducer {
 public:
  virtual ~Reducer() = default;

  [[nodiscard]] virtual Gpu gpu() const = 0;
  [[nodiscard]] virtual std::vector<Step> steps() const = 0;
  virtual void upload(std::size_t first, const std::vector<float>& values) = 0;
  /// Of the first `count` elements, of which there is at least one.
  virtual float sum(std::size_t step, std::size_t count) = 0;
  /// The GPU's time for so many sums, one after the other.
  virtual double seconds(std::size_t step, std::size_t count, std::int64_t repeats) = 0;
};

/// The entry point of libexastep_lesson.so.
class Module {
 public:
  virtual ~Module() = default;
  [[nodiscard]] virtual std::unique_ptr<Reducer> open(std::size_t capacity) const = 0;
};

}  // namespace exastep::lesson
