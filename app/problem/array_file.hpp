#pragma once

#include <map>

#include "app/io/stored_array.hpp"
#include "app/problem/problem_file.hpp"
#include "app/problem/toml_entry.hpp"

namespace exastep {

/// The array of a field's table, such as { file = "k.npy" } or { array = N }.
struct FieldArray {
  std::shared_ptr<const StoredArray> array;
  Section keys;
  Place place;
  std::string name;  ///< For messages.
  bool is_lent = false;
};

/// Opens the arrays of a problem, each once, in the format that its name and its table's keys say.
class FieldArrays {
 public:
  /// Paths start at `folder`. Each file that is read is added to `inputs`.
  FieldArrays(std::filesystem::path folder, LentArrays lent, InputFiles& inputs)
      : folder_(std::move(folder)), lent_(std::move(lent)), inputs_(inputs) {}

  /// A raw file gets the one of `shapes` that its length fits; if there are none, its array is null. Throws InputError.
  FieldArray open(const Entry& entry, const std::vector<Shape>& shapes);

 private:
  std::filesystem::path folder_;
  LentArrays lent_;
  InputFiles& inputs_;
  std::map<const toml::node*, std::shared_ptr<const StoredArray>> opened_;
};

}  // namespace exastep
