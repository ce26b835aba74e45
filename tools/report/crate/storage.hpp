// A crate on disk: as a folder, or as a zip file.
#pragma once

#include "tools/report/crate/crate.hpp"

namespace exastep::report {

/// Throws InputError unless `folder` is new, empty, or a crate of exastep's that nobody has changed or added to.
void check_replaceable(const std::filesystem::path& folder);

/// A folder that appears whole or not at all, as an OutputFile does.
class StagedCrate {
 public:
  explicit StagedCrate(const std::filesystem::path& folder);
  StagedCrate(const StagedCrate&) = delete;
  StagedCrate& operator=(const StagedCrate&) = delete;
  ~StagedCrate();

  void write(const CrateFiles& files);
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

/// With the metadata at the archive's root, where repositories look for it.
std::string zip_of(const CrateFiles& files);

}  // namespace exastep::report
