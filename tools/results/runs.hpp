#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "app/meter/energy.hpp"
#include "app/record/machine.hpp"
#include "app/record/value.hpp"

namespace exastep {

/// Flat rows that all have the same keys. A log may hold millions, so the keys are kept once.
struct Table {
  std::vector<std::string> keys;
  std::vector<Value> cells;  ///< Row by row.

  [[nodiscard]] std::size_t size() const { return keys.empty() ? 0 : cells.size() / keys.size(); }
  /// Null if there is no such key.
  [[nodiscard]] const Value& at(std::size_t row, std::string_view key) const;
  /// The new column is null in the earlier rows.
  void add_key(const std::string& key);
  /// Adds the keys that are new too.
  void add(const Facts& row);
};

/// One benchmark's results, measured by `bench` or read from a log. docs/record.md describes the keys.
struct Run {
  std::optional<std::string> test;  ///< As `bench` names it; nothing if a log does not say.
  std::string library;
  std::optional<std::int64_t> ranks;
  Facts settings;
  std::vector<std::string> warnings;
  Table rows;
};

/// Which way the bytes went.
struct DataPath {
  Table ranks;  ///< Where each ran.
  Table links;  ///< What joins the GPUs of a machine.
  Facts mpi;
  Facts variables;
};

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// The record of `bench` or of `import`.
struct RunsRecord {
  std::string kind;
  Machine machine;
  std::vector<Run> runs;
  std::optional<DataPath> route;
  std::optional<std::string> started;
  std::optional<std::string> output;  ///< What `bench` printed.
  std::optional<JobEnergy> energy{};
};
// NOLINTEND(readability-redundant-member-init)

/// In pieces, since the text may run to gigabytes. The file appears whole or not at all.
void write_record(const std::filesystem::path& path, const RunsRecord& record, const std::vector<std::string>& command);

/// The text of a record with the keys of `head`, which must have some, and then `runs`.
std::string record_text(const nlohmann::ordered_json& head, const std::vector<Run>& runs);

}  // namespace exastep
