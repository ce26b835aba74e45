#include "app/problem/array_file.hpp"

#include <fmt/format.h>

#include <functional>

#include "app/io/formats.hpp"
#include "app/io/npy.hpp"
#include "app/io/slices.hpp"
#include "base/error.hpp"

namespace exastep {
namespace {

using Opener = std::function<std::unique_ptr<StoredArray>()>;

Element element_named(const Entry& entry) {
  const std::string name = entry.choice(
      {"uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"});
  return *element_of(fmt::format("{}{}", name[0], std::stoi(name.substr(name.find('t') + 1)) / 8));
}

RawLayout raw_layout(const Section& table) {
  RawLayout layout{{}, element_named(table.require("type", "type = \"uint8\", or what else the raw file holds"))};
  const auto order = table.find("byte_order");
  layout.byte_order = order && order->choice({"little", "big"}) == "big" ? std::endian::big : std::endian::little;
  if (const auto offset = table.find("offset")) layout.offset = offset->count(0);
  return layout;
}

/// The length must fit exactly, since nothing else would show a wrong type or grid.
std::unique_ptr<StoredArray> open_raw(const std::filesystem::path& path, RawLayout layout,
                                      const std::vector<Shape>& shapes) {
  if (shapes.empty()) return nullptr;
  auto array = std::make_unique<RawArray>(path);
  const Index held = std::max<Index>(0, array->file_bytes() - layout.offset);
  double needed = 0;
  for (const Shape& shape : shapes) {
    needed = static_cast<double>(layout.element.bytes);
    for (const Index extent : shape) needed *= static_cast<double>(extent);
    if (needed != static_cast<double>(held)) continue;
    layout.shape = shape;
    array->describe(layout);
    return array;
  }
  refuse_file(path, fmt::format("it holds {} bytes past offset {}, but shape {} of this type needs {:.0f}; check the "
                                "type, the grid, and the offset that skips a header",
                                held, layout.offset, shape_text(shapes.back()), needed));
}

void refuse_keys(const Section& table, const std::vector<std::string>& keys, const char* format) {
  for (const std::string& key : keys) {
    if (const auto entry = table.find(key)) entry->refuse(fmt::format("only {} files take this; remove it", format));
  }
}

Opener opener_for(const Section& table, const std::filesystem::path& path, const std::vector<Shape>& shapes) {
  const std::string extension = extension_of(path);
  const bool slices = names_slices(path);
  const bool tiff = slices || names_tiff(path);
  const bool known = tiff || extension == ".npy" || names_hdf5(path);
  const bool raw = !known && (table.find("type") || extension == ".raw");
  const bool hdf5 = names_hdf5(path) || (!known && !raw && table.find("dataset"));
  if (!raw) refuse_keys(table, {"type", "byte_order", "offset"}, "raw");
  if (!hdf5) refuse_keys(table, {"dataset"}, "HDF5");

  if (raw) return [&, layout = raw_layout(table)] { return open_raw(path, layout, shapes); };
  if (tiff) return [&, slices] { return tiff_module().open(slices ? slices_of(path) : Paths{path}); };
  if (!hdf5) return [&] { return std::make_unique<NpyReader>(path); };
  const auto dataset = table.find("dataset");
  return [&, name = dataset ? std::optional(dataset->text()) : std::nullopt] { return hdf5_module().open(path, name); };
}

}  // namespace

FieldArray FieldArrays::open(const Entry& entry, const std::vector<Shape>& shapes) {
  if (!lent_.empty() && entry.node().as_table()->contains("array")) {
    const Section keys = entry.table({"array", "labels"});
    return {lent_.at(keys.find("array")->count(0)), keys, entry.place(), "the array", true};
  }
  const Section keys = entry.table({"file", "labels", "dataset", "type", "byte_order", "offset"});
  const std::filesystem::path path = folder_ / keys.require("file", "file = \"values.npy\"").text();
  std::shared_ptr<const StoredArray>& array = opened_[&entry.node()];
  if (!array) {
    const Opener opener = opener_for(keys, path, shapes);
    try {
      array = opener();
    } catch (const Error& error) {
      entry.refuse(error.what());
    }
    (names_slices(path) ? inputs_.stacks : inputs_.files).push_back(path);
    if (array) std::ranges::copy(array->metadata().files, std::back_inserter(inputs_.files));
  }
  return {array, keys, entry.place(), path.string()};
}

}  // namespace exastep
