#pragma once

#include <filesystem>

#include "field/settings.hpp"
#include "mpi/session.hpp"

namespace exastep::doctor {

struct DoctorOptions {
  RunSettings run;
  std::vector<std::string> transports;  ///< All, if none is named.
  double timeout_seconds = 60;
  std::optional<std::filesystem::path> record;
  std::vector<std::string> command;
};

/// Collective. Prints each check as it is done. Throws an Error if one failed. A trial that hangs or crashes ends the
/// job with its remedy, and the record then holds all up to it.
void run_doctor(MpiSession& session, const DoctorOptions& options);

}  // namespace exastep::doctor
