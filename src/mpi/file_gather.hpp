// For commands that wrap a user's program. That program may start MPI, which only one process of a rank can do.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mpi/launch.hpp"

namespace exastep {

/// Brings a text from each rank to rank 0 through a hidden folder in the working directory, which the ranks must share.
/// Every rank makes one before it starts the user's program.
class FileGather {
 public:
  /// `command` tells apart the jobs of launchers that give them no name.
  explicit FileGather(const std::vector<std::string>& command);

  /// Rank 0 gets each rank's text, and nothing for a rank that does not see the folder; the others get an empty list.
  /// If this rank's program `failed`, the others' may be stuck, so it waits a few seconds at most.
  [[nodiscard]] std::vector<std::optional<std::string>> gather(const std::string& text, bool failed) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(int rank, const char* kind) const;

  Launch launch_;
  std::filesystem::path folder_;
};

}  // namespace exastep
