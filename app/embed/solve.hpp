// A solve inside someone else's process. It prints nothing, sets no time-out, and starts and ends no MPI.
#pragma once

#include <filesystem>

#include "app/embed/kept_field.hpp"

namespace exastep::embed {

struct Request {
  std::optional<std::filesystem::path> file;
  std::string tables;  ///< Without a file: the problem in JSON, the same on every rank.
  std::vector<LentArray> arrays;
  std::vector<std::filesystem::path> array_files;  ///< Those that arrays are mapped from, which are inputs too.

  std::string backend = "auto";
  std::string transport = "auto";
  std::optional<std::string> precision;
  std::optional<Index> depth;
  std::vector<int> devices;
  std::vector<std::filesystem::path> outputs;
  std::vector<std::string> command;  ///< For the record.
  bool gathers = true;
  std::function<bool()> wants_stop;  ///< As in RunSettings.
};

struct Answer {
  std::string record;
  std::optional<std::string> shortfall;
  std::vector<std::string> notes;
  std::shared_ptr<KeptField> field;  ///< On the GPU of the first array that lies on one, or else on the host.
};

/// Collective. InputError and Interrupted reach every rank; a RunError may not.
Answer solve(const Communicator& group, const Request& request);

}  // namespace exastep::embed
