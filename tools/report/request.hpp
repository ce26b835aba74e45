// All that the program knows of the report module, which it loads on demand.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/record/machine.hpp"

namespace exastep::report {

/// Who publishes and on what terms, as typed.
struct CreditArguments {
  std::vector<std::string> authors;
  std::vector<std::string> orcids;
  std::vector<std::string> affiliations;
  std::vector<std::string> citations;
  std::optional<std::string> license;
  std::optional<std::string> publisher;
  std::optional<std::string> doi;
};

struct Request {
  std::vector<std::filesystem::path> files;
  std::vector<std::string> labels;
  std::vector<std::string> container_digests;
  std::vector<std::filesystem::path> outputs;
  std::optional<std::filesystem::path> record;
  std::optional<std::filesystem::path> crate;
  std::optional<std::filesystem::path> zip;
  std::optional<std::string> title;
  std::optional<std::string> description;
  CreditArguments credit;
  bool linear = false;
  std::vector<std::string> command;
  Machine machine;
};

using Notes = std::function<void(const std::string&)>;

struct Module {
  /// Returns the summary to print. Throws InputError before anything is written.
  std::string (*write_report)(const Request& request, const Notes& note);
};

}  // namespace exastep::report
