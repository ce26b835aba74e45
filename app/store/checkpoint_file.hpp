// A checkpoint is a .npy file of the field, followed by a description and a footer. docs/checkpoints.md has the format.
#pragma once

#include <filesystem>

#include "base/saved_state.hpp"
#include "grid/box.hpp"

namespace exastep {

/// What makes two runs the same problem, by the names that a message may use.
using Fingerprint = std::map<std::string, std::string>;

struct CheckpointDescription {
  Fingerprint problem;
  Index sweeps = 0;
  Index field_bytes = 0;
  std::string field_digest;
  SavedNumbers state;
};

/// What follows the field's values.
std::string checkpoint_trailer(const std::string& npy_header, const CheckpointDescription& description);

/// Checks all of the file but the field's values. Throws InputError.
CheckpointDescription read_checkpoint_description(const std::filesystem::path& path);

[[noreturn]] void refuse_damaged_checkpoint(const std::filesystem::path& path, const std::string& sign);

}  // namespace exastep
