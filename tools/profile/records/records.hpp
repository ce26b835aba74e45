// The records of `profile --kernels`, `--binary` and `--lesson`. docs/profile-kernels.md describes their keys.
#pragma once

#include "tools/profile/binary/inventory.hpp"
#include "tools/profile/kernels/profile.hpp"
#include "tools/profile/lesson/lesson.hpp"

namespace exastep::profile {

struct RecordHead {
  std::vector<std::string> command;
  Machine machine;
};

/// `changes` is for a comparison.
std::string kernels_record(const RecordHead& head, const ncu::KernelProfile& profile,
                           const std::optional<std::vector<ncu::Change>>& changes);
std::string binary_record(const RecordHead& head, const binary::Inventory& inventory, const std::vector<int>& gpus);
std::string lesson_record(const RecordHead& head, const lesson::Outcome& outcome);

}  // namespace exastep::profile
