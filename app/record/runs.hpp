#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "app/meter/energy.hpp"
#include "app/record/machine.hpp"

namespace exastep {

/// One JSON value. The first kind is null: not measured.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// Named values, in the order in which they are written.
using Facts = std::vector<std::pair<std::string, Value>>;

/// Nothing unless it is a finite number.
std::optional<double> number_of(const Value& value);

inline Value null_if_empty(const std::string& text) { return text.empty() ? Value() : Value(text); }

/// Null if there is no such key.
const Value& value_of(const Facts& facts, std::string_view key);

/// Flat rows that all have the same keys. A log may hold millions, so the keys are kept once.
struct Table {
  std::vector<std::string> keys;
  std::vector<Value> cells;  ///< Row by row.

  [[nodiscard]] std::size_t size() const { return keys.empty() ? 0 : cells.size() / keys.size(); }
  /// Null if there is no such key.
  [[nodiscard]] const Value& at(std::size_t row, std::string_view key) const;
  /// A key that is new is null in the earlier rows.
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

}  // namespace exastep
