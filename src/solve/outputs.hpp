#pragma once

#include <filesystem>
#include <vector>

#include "results/record.hpp"
#include "solve/checkpoints.hpp"

namespace exastep {

/// The files that a run writes. All calls are collective.
struct Outputs {
  std::vector<std::filesystem::path> fields;  ///< .npy or .png
  std::vector<std::filesystem::path> records;
  std::optional<std::filesystem::path> trace;  ///< Only checked here; the caller writes it.
  CheckpointOptions checkpoints;
  std::vector<std::string> command;  ///< For the records.
  std::filesystem::path input;       ///< Only a field may replace it.

  /// Throws InputError for an unknown extension, a path that cannot be written, one given twice, or an input.
  void check(const Communicator& group) const;

  /// `view` is the nodes of a .npy file. It may reach past periodic sides.
  void write_fields(Engine& engine, const Grid& grid, const Box& view) const;

  template <class Record>
  void write_records(const Communicator& group, const Record& record) const {
    group.on_root([&] { write_record_text(to_json(record, command)); });
  }

 private:
  void write_record_text(const std::string& text) const;
};

/// Collective. What the engine knows of a metered run. `view` is the grid as the user sees it.
RunFigures run_figures(Engine& engine, const Box& view, double updates_per_sweep);

}  // namespace exastep
