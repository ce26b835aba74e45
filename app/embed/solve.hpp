// A solve inside someone else's process. It prints nothing, sets no time-out, and starts and ends no MPI.
#pragma once

#include <filesystem>

#include "app/embed/kept_field.hpp"
#include "app/run/effective.hpp"

namespace exastep::embed {

struct Request {
  std::optional<std::filesystem::path> file;
  std::string tables;  ///< Without a file: the problem in JSON, the same on every rank.
  std::vector<LentArray> arrays;
  std::vector<std::filesystem::path> array_files;  ///< Those that arrays are mapped from, which are inputs too.

  /// If set, the file or the one array is an image, whose effective properties are wanted.
  std::optional<EffectiveOptions> effective;
  std::optional<std::string> labels;  ///< As in ScanSource, like `spacing`.
  std::optional<std::string> spacing;

  std::string backend = "auto";
  std::string transport = "auto";
  std::optional<std::string> precision;
  std::optional<Index> depth;
  std::vector<int> devices;
  std::vector<std::filesystem::path> outputs;
  std::vector<std::string> command;  ///< For the record.
  bool keeps_fields = true;
  bool gathers = true;
  bool stays_on_gpu = false;         ///< The solve runs on a GPU, and leaves its fields there.
  std::function<bool()> wants_stop;  ///< As in RunSettings.
};

struct Answer {
  std::string record;
  std::optional<std::string> shortfall;
  std::vector<std::string> notes;
  /// For each solve its field, and then any face fluxes: on the GPU of the first array that lies on one, or else on the
  /// host.
  std::vector<std::vector<std::shared_ptr<KeptField>>> fields;
};

/// Collective. InputError and Interrupted reach every rank; a RunError may not.
Answer solve(const Communicator& group, const Request& request);

}  // namespace exastep::embed
