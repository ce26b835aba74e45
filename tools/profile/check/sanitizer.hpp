// Runs compute-sanitizer, and merges what it finds by source line.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/record/machine.hpp"
#include "base/process.hpp"

namespace exastep::profile::check {

struct CheckedRun {
  Ending ending;
  std::string log;
};

/// Throws, with the remedy, if the sanitizer or the program is missing.
void require_sanitizer(const std::string& program);

/// Runs a program, and the processes that it starts, under one of compute-sanitizer's tools.
CheckedRun run_sanitizer(const std::string& tool, const std::vector<std::string>& words);

struct Place {
  std::string function;
  std::string file;  ///< Empty if the program was built without -lineinfo.
  std::int64_t line = 0;

  /// "stencil.cu:19", or failing that the function.
  [[nodiscard]] std::string text() const;
};

/// All the reports of one kind at one place.
struct Fault {
  std::string rule;
  std::string advice;
  Place place;
  std::optional<Place> other;  ///< A race's second access.
  std::string example;         ///< The first report, in the sanitizer's words.
  std::int64_t reports = 0;
  std::set<int> ranks;  ///< Empty if one sanitizer watched a launcher, since its log does not name them.

  [[nodiscard]] std::string where() const { return place.text() + (other ? " and " + other->text() : ""); }
};

class Faults {
 public:
  /// Adds a log. `rank` is that of the one process that it is about.
  void read(std::istream& log, std::optional<int> rank);

  /// Faults in kernels first, since failed calls often only follow from them; then the most frequent.
  [[nodiscard]] std::vector<Fault> ranked() const;

  std::vector<std::string> warnings;
  std::optional<std::string> obstacle;  ///< Why the sanitizer could not check.

 private:
  void take_report(const std::vector<std::string>& lines, std::optional<int> rank);
  void take_remark(const std::string& line);

  std::map<std::string, Fault> faults_;
};

std::string faults_text(const Faults& faults, const std::string& tool);
std::string faults_record(const Faults& faults, const std::string& tool, const std::vector<std::string>& command,
                          const Machine& machine, int exit_status);

}  // namespace exastep::profile::check
