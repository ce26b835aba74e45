#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "tools/results/runs.hpp"

namespace exastep {

/// A file that `import`, `compare` or `report` was given: a record of any kind, or another tool's log.
struct Source {
  enum class Format { record, log, nccl_json };

  std::filesystem::path path;
  Format format = Format::log;
  std::string text;  ///< The file's bytes, unchanged. They may hold secrets, such as a dump of the environment.
  std::vector<Run> runs;
  /// A record's keys but `runs`, as they were stored, so that any may be missing or of the wrong type. For the other
  /// formats, an empty object.
  std::shared_ptr<const nlohmann::ordered_json> rest;
  /// For a log or nccl-tests' JSON: only the parts that belong to its runs, and so no environment. It imports to the
  /// same rows.
  std::string publishable;
};

/// Throws InputError if the file cannot be read, or is neither a record nor holds a run.
Source read_source(const std::filesystem::path& path);

}  // namespace exastep
