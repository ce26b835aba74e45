#pragma once

#include <filesystem>
#include <memory>

#include "tools/results/json_view.hpp"
#include "tools/results/runs.hpp"

namespace exastep {

/// A file that `import`, `compare` or `report` was given: a record of any kind, or another tool's log.
struct Source {
  enum class Format { record, log, nccl_json };

  std::filesystem::path path;
  Format format = Format::log;
  std::string text;  ///< The file's bytes, unchanged. They may hold secrets, such as a dump of the environment.
  std::vector<Run> runs;
  /// A record's keys but `runs`, as they were stored. Null for the other formats.
  std::shared_ptr<const nlohmann::ordered_json> rest;
  /// For a log or nccl-tests' JSON: only the parts that belong to its runs, and so no environment. It imports to the
  /// same rows.
  std::string publishable;

  [[nodiscard]] JsonView record() const { return JsonView(rest.get()); }
  /// Empty unless it is a record that names one.
  [[nodiscard]] std::string kind() const { return record()["kind"].text().value_or(""); }
};

/// Throws InputError if the file cannot be read, or is neither a record nor holds a run.
Source read_source(const std::filesystem::path& path);

}  // namespace exastep
