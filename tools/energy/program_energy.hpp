#pragma once

#include "app/meter/meter.hpp"
#include "app/record/machine.hpp"
#include "base/process.hpp"

namespace exastep {

struct HostReading {
  std::string host;
  Metered metered;
};

/// What the meters of a job's machines showed while a user's program ran on them.
struct ProgramEnergy {
  Ending ending;  ///< Of this rank's program.
  int ranks = 1;
  double seconds = 0;
  std::vector<HostReading> readings;  ///< Each gauge once.
  Energy total;                       ///< Of the gauges that can be read.
  std::vector<std::string> warnings;
};

/// Runs the program, as one rank of a job if a launcher started this process. Only rank 0 gets more than the ending.
/// `command` is exastep's own.
ProgramEnergy meter_program(const std::vector<std::string>& words, const std::vector<std::string>& command);

/// The text of its record.
std::string to_json(const ProgramEnergy& energy, const Machine& machine, const std::vector<std::string>& command);

}  // namespace exastep
