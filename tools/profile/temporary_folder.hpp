#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "base/output_file.hpp"

namespace exastep::profile {

/// A hidden folder beside a file, for what another program writes. It goes, with all in it, when this ends.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& file) : path_(temporary_beside(resolved(file))) {
    std::error_code failure;
    if (std::filesystem::create_directory(path_, failure)) return;
    throw InputError(path_.parent_path().string() + ": cannot make a folder there: " + failure.message() +
                     "; choose another place");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code left_behind;
    std::filesystem::remove_all(path_, left_behind);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace exastep::profile
