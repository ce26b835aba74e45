// The files of a program that `energy` or `profile` runs.
#pragma once

#include "base/output_file.hpp"
#include "cli/options.hpp"

namespace exastep::cli {

/// Every path that the program's words could mean, its place in PATH, and a file on the standard input.
std::vector<std::filesystem::path> files_of_program(const Words& program);

/// As `check_outputs`, with those files as inputs. One that does not exist yet counts too: the program may write it.
void check_outputs_beside(const std::vector<Destination>& outputs, const Words& program);

}  // namespace exastep::cli
