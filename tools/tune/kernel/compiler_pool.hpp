#pragma once

#include <list>

#include "backend/gpu/cuda/compilation.hpp"
#include "tools/tune/kernel/worker.hpp"
#include "tools/tune/result.hpp"

namespace exastep::tune {

/// Compiles in several workers, ahead of need.
class CompilerPool {
 public:
  struct Outcome {
    gpu::Binary binary;
    bool timed_out = false;
  };

  CompilerPool(std::vector<std::string> command, std::size_t jobs, double timeout)
      : command_(std::move(command)), jobs_(jobs), timeout_(timeout) {}

  /// Starts on all that it has room for, in order, and waits for the first.
  Outcome compile(const std::vector<gpu::Compilation>& wanted);

 private:
  struct Slot {
    explicit Slot(const std::vector<std::string>& command) : worker(command) {}

    Worker worker;
    std::string key;  ///< Of what it compiles; empty if it is idle.
  };

  void start(const gpu::Compilation& compilation, bool is_needed);
  void collect(std::list<Slot>::iterator slot);
  std::list<Slot>::iterator slot_with(const std::string& key);

  std::vector<std::string> command_;
  std::size_t jobs_;
  double timeout_;
  std::list<Slot> slots_;
  std::map<std::string, Outcome> finished_;
};

}  // namespace exastep::tune
