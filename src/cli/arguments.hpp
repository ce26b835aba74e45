#pragma once

#include <variant>

#include "base/watchdog.hpp"
#include "engine/settings.hpp"
#include "solve/outputs.hpp"

namespace exastep::cli {

/// The options that `solve` and `jacobi` share.
struct RunArguments {
  EngineSettings settings;
  std::optional<Precision> precision;  ///< Overrides the command's default.
  std::vector<Index> split;            ///< As given, before it is checked against the grid.
  double timeout_seconds = default_timeout_seconds;
  Outputs outputs;
};

struct SolveArguments {
  RunArguments run;
  std::filesystem::path problem;
};

struct JacobiArguments {
  RunArguments run;
  std::optional<Index> nx;
  std::optional<Index> ny;
  Index iterations = 1000;
  Index norm_check_interval = 1;
  bool csv = false;
  bool verify = true;
  std::string initial = "zero";
};

/// The answer to --help or --version.
struct Text {
  std::string text;
};

using Command = std::variant<Text, SolveArguments, JacobiArguments>;

/// `words` starts with the program's name. Throws InputError.
Command parse_arguments(const std::vector<std::string>& words);

}  // namespace exastep::cli
