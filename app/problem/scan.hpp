#pragma once

#include <map>

#include "app/problem/problem_file.hpp"

namespace exastep {

/// An image and what it means, as its user typed it.
struct ScanSource {
  std::optional<std::filesystem::path> file;
  std::shared_ptr<const StoredArray> array;  ///< In place of a file.
  std::map<std::string, std::string> keys;   ///< Those that a problem file may give beside `file`, such as `dataset`.
  std::vector<Index> cells;                  ///< Of a raw file, x first.
  std::optional<std::string> labels;         ///< "0=1,85=0,100-255=0.5". Without any, the numbers are conductivities.
  std::optional<std::string> spacing;        ///< "1,1,2.5", one length for all axes, or "file".
};

struct Scan {
  Problem problem;  ///< A grid of cells and its conductivity, with all sides insulated.
  /// It has a level for each of `labels`. Empty for more than 256, and for wide numbers without any.
  std::optional<Field> phases;
  std::vector<std::pair<std::string, double>> labels;  ///< Rising, each with its conductivity.
  bool lists_labels = false;                           ///< They are the user's, and not all that a byte can hold.
};

/// Throws InputError.
Scan open_scan(const ScanSource& source);

}  // namespace exastep
