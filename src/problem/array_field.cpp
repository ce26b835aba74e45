#include "problem/array_field.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "io/npy.hpp"

namespace exastep {

Field array_field(const Entry& entry, const Domain& domain, const std::filesystem::path& folder,
                  std::optional<int> normal) {
  const Section table = entry.table({"file", "labels"});
  table.refuse_unsupported("labels", "store the values themselves in the file");
  const std::filesystem::path path = folder / table.require("file", "file = \"values.npy\"").text();
  std::shared_ptr<const NpyReader> array;
  try {
    array = std::make_shared<NpyReader>(path);
  } catch (const InputError& error) {
    entry.refuse(error.what());
  }
  std::vector<int> axes = all_axes(domain.dims);
  if (normal && array->shape().size() != axes.size()) std::erase(axes, *normal);
  const Shape expected = shape_of(domain.box(), axes);
  if (array->shape() != expected) {
    const bool transposed =
        std::equal(expected.rbegin(), expected.rend(), array->shape().begin(), array->shape().end());
    entry.refuse(fmt::format("{} has shape {}, but the grid needs {}, with x last; {}", path.string(),
                             shape_text(array->shape()), shape_text(expected),
                             transposed ? "transpose it" : "save an array of that shape"));
  }
  return {[array, axes](const Box& box) { return array->read(box, axes); }, entry.place()};
}

}  // namespace exastep
