#include "app/io/hdf5/storage.hpp"

#include <fmt/format.h>

#include <climits>
#include <cmath>
#include <map>
#include <sstream>
#include <utility>

#include "app/io/raw_array.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace exastep::hdf5 {
namespace fs = std::filesystem;
namespace {

/// `get(buffer, size)` returns the length, as the library's calls for names do.
template <class Get>
std::string text_from(const Get& get) {
  std::string text(std::max<ssize_t>(get(nullptr, 0), 0), '\0');
  get(text.data(), text.size() + 1);
  return text;
}

fs::path file_of(hid_t object) {
  return text_from([&](char* buffer, std::size_t size) { return H5Fget_name(object, buffer, size); });
}

fs::path expanded(const std::string& prefix, const fs::path& file) {
  constexpr std::string_view origin = "${ORIGIN}";
  if (!prefix.starts_with(origin)) return prefix;
  return fs::absolute(file).parent_path() / fs::path(prefix.substr(origin.size())).relative_path();
}

/// Looks where the library does, in its order.
std::optional<fs::path> find_source(fs::path name, const fs::path& file) {
  if (name == ".") return file;
  Paths places;
  if (name.is_absolute()) places.push_back(std::exchange(name, name.filename()));
  std::istringstream prefixes(environment("HDF5_VDS_PREFIX").value_or(""));
  for (std::string prefix; std::getline(prefixes, prefix, ':');) places.push_back(expanded(prefix, file) / name);
  places.insert(places.end(), {file.parent_path() / name, name, resolved(file).parent_path() / name});
  std::error_code unknown;
  const auto found = std::ranges::find_if(places, [&](const fs::path& place) { return fs::exists(place, unknown); });
  return found == places.end() ? std::nullopt : std::optional(*found);
}

/// In the names of a virtual dataset's sources, %b counts blocks, and %% is a percent sign.
std::string name_of_block(const std::string& pattern, Index block) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escape = pattern[at] == '%' && at + 1 < pattern.size();
    if (is_escape) ++at;
    name += is_escape && pattern[at] == 'b' ? std::to_string(block) : std::string(1, pattern[at]);
  }
  return name;
}

/// Nothing for a selection without end.
std::optional<double> selected_count(hid_t selection) {
  const hssize_t count = H5Sget_select_npoints(selection);
  return count < 0 ? std::nullopt : std::optional(static_cast<double>(count));
}

bool reaches_past(hid_t selection, const Shape& shape) {
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS || !selected_count(selection) ||
      H5Sget_select_bounds(selection, first.data(), last.data()) < 0)
    return false;
  return !std::equal(shape.begin(), shape.end(), last.begin(),
                     [](Index extent, hsize_t end) { return std::cmp_less(end, extent); });
}

bool has_all_chunks(hid_t dataset, hid_t creation) {
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data());
  const Shape shape = shape_of_dataset(dataset);
  double needed = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    needed *= static_cast<double>(divide_up(shape[axis], std::max<Index>(1, static_cast<Index>(chunk[axis]))));
  const Object space(H5Dget_space(dataset));
  hsize_t written = 0;
  return H5Dget_num_chunks(dataset, space.get(), &written) < 0 || static_cast<double>(written) >= needed;
}

// NOLINTBEGIN(misc-no-recursion): a source may be virtual too, and a circle of them is refused
class StorageCheck {
 public:
  explicit StorageCheck(Paths& files) : files_(files) {}

  void check(hid_t dataset, const std::string& name) {
    const fs::path file = files_.emplace_back(file_of(dataset));
    const Object creation(H5Dget_create_plist(dataset));
    const Object space(H5Dget_space(dataset));
    const auto values = static_cast<double>(H5Sget_simple_extent_npoints(space.get()));
    bool is_whole = true;
    if (const H5D_layout_t layout = H5Pget_layout(creation.get()); layout == H5D_VIRTUAL) {
      is_whole = mapped_values(creation.get(), file, name) >= values;
    } else if (layout == H5D_CHUNKED) {
      is_whole = has_all_chunks(dataset, creation.get());
    } else if (H5Pget_external_count(creation.get()) > 0) {
      const Object type(H5Dget_type(dataset));
      check_external(creation.get(), file, name, values * static_cast<double>(H5Tget_size(type.get())));
    } else {
      is_whole = values == 0 || H5Dget_storage_size(dataset) > 0;
    }
    H5D_fill_value_t fill{};
    H5Pfill_value_defined(creation.get(), &fill);
    if (is_whole || fill == H5D_FILL_VALUE_USER_DEFINED) return;
    refuse_file(file,
                fmt::format("some values of '{}' were never written; save it again, or if they are meant to be 0, "
                            "create it with fillvalue=0",
                            name));
  }

 private:
  void check_external(hid_t creation, const fs::path& file, const std::string& name, double bytes_left) {
    for (int part = 0; part < H5Pget_external_count(creation) && bytes_left > 0; ++part) {
      std::array<char, PATH_MAX + 1> stored{};
      off_t offset = 0;
      hsize_t room = 0;
      H5Pget_external(creation, part, PATH_MAX, stored.data(), &offset, &room);
      const fs::path& path =
          files_.emplace_back(expanded(environment("HDF5_EXTFILE_PREFIX").value_or(""), file) / stored.data());
      const double bytes = std::min(bytes_left, static_cast<double>(room));
      bytes_left -= bytes;
      std::error_code missing;
      const auto held = static_cast<double>(fs::file_size(path, missing));
      if (!missing && held >= static_cast<double>(offset) + bytes) continue;
      refuse_file(file, fmt::format("'{}' keeps its values in {}, which is {}", name, path.string(),
                                    missing ? "missing; put it there, or name its folder in HDF5_EXTFILE_PREFIX"
                                            : "cut off; save it again"));
    }
  }

  /// Checks each source of a virtual dataset, and counts the values that they give it.
  double mapped_values(hid_t creation, const fs::path& file, const std::string& name) {
    std::size_t mappings = 0;
    H5Pget_virtual_count(creation, &mappings);
    double values = 0;
    for (std::size_t i = 0; i < mappings; ++i) {
      const std::string files =
          text_from([&](char* buffer, std::size_t size) { return H5Pget_virtual_filename(creation, i, buffer, size); });
      const std::string datasets =
          text_from([&](char* buffer, std::size_t size) { return H5Pget_virtual_dsetname(creation, i, buffer, size); });
      const auto refuse = [&](const char* fault) {
        refuse_file(file,
                    fmt::format("'{}' is virtual, and its source '{}' in {} is {}", name, datasets, files, fault));
      };
      const auto block = [&](Index number) {
        return source_shape(find_source(name_of_block(files, number), file), name_of_block(datasets, number));
      };
      const std::optional<Shape> shape = block(0);
      if (!shape) refuse("missing; put it back, or name its folder in HDF5_VDS_PREFIX");
      const Object taken(H5Pget_virtual_srcspace(creation, i));
      if (shape && reaches_past(taken.get(), *shape)) refuse("smaller than the part taken from it; save both again");
      if (name_of_block(files + datasets, 0) != name_of_block(files + datasets, 1)) {
        for (Index number = 1; block(number);) ++number;
      }
      const Object given(H5Pget_virtual_vspace(creation, i));
      values += selected_count(given.get()).value_or(HUGE_VAL);
    }
    return values;
  }

  /// Checks a source once. Nothing comes back if it is missing.
  std::optional<Shape> source_shape(const std::optional<fs::path>& path, const std::string& name) {
    if (!path) return std::nullopt;
    const auto [known, is_new] = sources_.try_emplace({resolved(*path), name});
    if (!is_new && !known->second)
      refuse_file(*path, fmt::format("'{}' is virtual, and among its own sources; save it again", name));
    if (!is_new) return known->second;
    const Object file = open_file(*path);
    const Object dataset = open_dataset(file.get(), name, files_);
    if (dataset.get() < 0) {
      sources_.erase(known);
      return std::nullopt;
    }
    check(dataset.get(), name);
    return known->second = shape_of_dataset(dataset.get());
  }

  Paths& files_;
  std::map<std::pair<fs::path, std::string>, std::optional<Shape>>
      sources_;  ///< No shape while its check is under way.
};
// NOLINTEND(misc-no-recursion)

[[noreturn]] void refuse_unreadable(const fs::path& path, const std::string& what, const std::string& cause) {
  refuse_file(path,
              fmt::format("{}, or in a newer format than this HDF5 {}.{} reads (HDF5: {}); save it again, in h5py "
                          "without libver='latest'",
                          what, H5_VERS_MAJOR, H5_VERS_MINOR, cause));
}

}  // namespace

Object open_file(const fs::path& path) {
  const RawArray readable(path);
  const Object access = file_access();
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get());
  if (file < 0) refuse_unreadable(path, "it is damaged, cut off, no HDF5 file", last_error());
  return Object(file);
}

Object open_dataset(hid_t file, const std::string& name, Paths& files) {
  const auto keep = [](const char* parent, const char*, const char*, const char*, unsigned*, hid_t, void* into) {
    static_cast<Paths*>(into)->emplace_back(parent);
    return herr_t{0};
  };
  const Object access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_elink_cb(access.get(), keep, &files);
  Object dataset(H5Dopen2(file, name.c_str(), access.get()));
  if (dataset.get() >= 0) return dataset;

  fs::path way;
  for (const fs::path& step : fs::path(name).relative_path()) {
    way /= step;
    H5L_info_t link{};
    if (H5Lget_info(file, way.c_str(), &link, H5P_DEFAULT) < 0) break;
    const Object object(H5Oopen(file, way.c_str(), H5P_DEFAULT));
    if (object.get() >= 0) continue;
    const std::string cause = last_error();
    const char* fault = link.type == H5L_TYPE_HARD ? "damaged" : "a link to something that is missing";
    refuse_unreadable(file_of(file), fmt::format("'{}' is {}", way.string(), fault), cause);
  }
  return dataset;
}

Shape shape_of_dataset(hid_t dataset) {
  const Object space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(space.get(), extents.data(), nullptr);
  if (rank < 0) refuse_unreadable(file_of(dataset), "it is damaged", "a dataset has no shape");
  return {extents.begin(), extents.begin() + rank};
}

void check_storage(hid_t dataset, const std::string& name, Paths& files) { StorageCheck(files).check(dataset, name); }

}  // namespace exastep::hdf5
