#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "app/io/hdf5/storage.hpp"

namespace exastep::hdf5 {
namespace {

std::vector<std::string> datasets_in(hid_t file) {
  std::vector<std::string> names;
  const auto keep = [](hid_t group, const char* name, const H5L_info_t* link, void* into) -> herr_t {
    if (link->type != H5L_TYPE_HARD) return 0;
    const Object object(H5Oopen(group, name, H5P_DEFAULT));
    // One that cannot be opened is listed too, so that choosing it names the cause.
    if (object.get() < 0 || H5Iget_type(object.get()) == H5I_DATASET)
      static_cast<std::vector<std::string>*>(into)->emplace_back(name);
    return 0;
  };
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, keep, &names);
  return names;
}

std::string listed(std::vector<std::string> names) {
  constexpr std::size_t most = 12;
  if (names.size() > most) {
    names.resize(most);
    names.emplace_back("...");
  }
  return fmt::format("'{}'", fmt::join(names, "', '"));
}

/// h5py stores booleans as an enumeration of FALSE and TRUE, but copies any other byte that NumPy holds as it is.
bool is_boolean(hid_t type) {
  return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "FALSE") >= 0 &&
         H5Tget_member_index(type, "TRUE") >= 0;
}

class Dataset final : public StoredArray {
 public:
  Dataset(const std::filesystem::path& path, const std::optional<std::string>& name)
      : path_(path), file_(open_file(path)) {
    name_ = name ? *name : only_dataset();
    inspect();
    dataset_ = Object(H5Dopen2(file_.get(), name_.c_str(), access_.get()));
  }

  [[nodiscard]] const Shape& shape() const override { return shape_; }
  [[nodiscard]] Metadata metadata() const override { return metadata_; }

  [[nodiscard]] const Element* element() const override { return &element_; }

  void for_each_stretch(const Box& box, const StretchVisitor& visit) const override {
    const int rank = static_cast<int>(shape_.size());
    const Point extents = box.shape();
    const std::vector<hsize_t> start(box.lo.rend() - rank, box.lo.rend());
    const std::vector<hsize_t> count(extents.rend() - rank, extents.rend());
    const Object memory(H5Screate_simple(rank, count.data(), nullptr));
    const Object part(H5Dget_space(dataset_.get()));
    H5Sselect_hyperslab(part.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    std::vector<std::byte> bytes(box.cells() * element_.bytes);
    if (H5Dread(dataset_.get(), memory_type_, memory.get(), part.get(), H5P_DEFAULT, bytes.data()) >= 0) {
      const ArrayView view = view_of(bytes.data(), Layout::dense(box), element_);
      for_each_slab(box, [&](const Box& slab) { visit_rows(view, slab, visit); });
      return;
    }
    if (missing_filter_.empty()) refuse_damaged();
    refuse_file(path_, fmt::format("'{}' needs the filter {}, which this HDF5 lacks; save it with gzip, or set "
                                   "HDF5_PLUGIN_PATH",
                                   name_, missing_filter_));
  }

 private:
  [[noreturn]] void refuse_damaged() const {
    refuse_file(path_, fmt::format("it is damaged, cut off or no HDF5 file (HDF5: {}); save it again", last_error()));
  }

  [[nodiscard]] std::vector<std::string> all_datasets() const {
    std::vector<std::string> names = datasets_in(file_.get());
    if (names.empty()) refuse_file(path_, "it holds no dataset; name another file");
    return names;
  }

  [[nodiscard]] std::string only_dataset() const {
    const std::vector<std::string> names = all_datasets();
    if (names.size() == 1) return names[0];
    refuse_file(path_,
                fmt::format("it holds the datasets {}; choose one, as in dataset = \"{}\"", listed(names), names[0]));
  }

  /// The narrow whole numbers of scans stay as they are. HDF5 turns all others into doubles.
  void choose_element(hid_t type) {
    const std::size_t bytes = H5Tget_size(type);
    const auto choose = [&](const char* code, hid_t native) {
      std::tie(element_, memory_type_) = std::pair(*element_of(code), native);
    };
    choose("f8", H5T_NATIVE_DOUBLE);
    if (is_boolean(type)) choose("b1", H5T_NATIVE_INT8);
    if (H5Tget_class(type) != H5T_INTEGER || H5Tget_sign(type) != H5T_SGN_NONE) return;
    if (bytes == 1) choose("u1", H5T_NATIVE_UINT8);
    if (bytes == 2) choose("u2", H5T_NATIVE_UINT16);
  }

  /// Closes the dataset again, since the size of its cache is fixed while it is open.
  void inspect() {
    const Object dataset = open_dataset(file_.get(), name_, metadata_.files);
    if (dataset.get() < 0)
      refuse_file(path_, fmt::format("it has no dataset '{}'; choose one of {}", name_, listed(all_datasets())));
    const Object type(H5Dget_type(dataset.get()));
    choose_element(type.get());
    if (const H5T_class_t kind = H5Tget_class(type.get()); kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM)
      refuse_file(path_, fmt::format("'{}' does not hold real numbers; save integers or floats", name_));

    shape_ = shape_of_dataset(dataset.get());
    metadata_.packing = packing_of(dataset.get());
    check_storage(dataset.get(), name_, metadata_.files);

    const Object creation(H5Dget_create_plist(dataset.get()));
    if (H5Pget_layout(creation.get()) != H5D_CHUNKED) return;
    size_cache(creation.get(), type.get());
    for (int i = 0; i < H5Pget_nfilters(creation.get()); ++i) {
      std::array<char, 32> name{};
      const H5Z_filter_t filter =
          H5Pget_filter2(creation.get(), i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
      if (H5Zfilter_avail(filter) <= 0) missing_filter_ = fmt::format("{} ({})", filter, name.data());
    }
  }

  [[nodiscard]] std::vector<double> numbers_of(hid_t dataset, const char* attribute_name) const {
    if (H5Aexists(dataset, attribute_name) == 0) return {};
    const Object attribute(H5Aopen(dataset, attribute_name, H5P_DEFAULT));
    const Object space(H5Aget_space(attribute.get()));
    std::vector<double> numbers(std::max<hssize_t>(H5Sget_simple_extent_npoints(space.get()), 0));
    if (numbers.empty() || H5Aread(attribute.get(), H5T_NATIVE_DOUBLE, numbers.data()) < 0)
      refuse_file(path_, fmt::format("the {} of '{}' is no number; save it as one", attribute_name, name_));
    return numbers;
  }

  /// By the attributes of netCDF's CF conventions.
  [[nodiscard]] Packing packing_of(hid_t dataset) const {
    Packing packing;
    for (const auto& [attribute, into] : {std::pair{"scale_factor", &packing.scale}, {"add_offset", &packing.offset}}) {
      const std::vector<double> numbers = numbers_of(dataset, attribute);
      if (numbers.empty()) continue;
      if (numbers.size() > 1 || !std::isfinite(numbers[0]))
        refuse_file(path_, fmt::format("the {} of '{}' is not one finite number; save it as one", attribute, name_));
      *into = numbers[0];
    }
    for (const char* attribute : {"_FillValue", "missing_value"})
      std::ranges::copy(numbers_of(dataset, attribute), std::back_inserter(packing.missing));
    return packing;
  }

  /// The default of 1 MB would have each chunk decoded for every patch that touches it. Only what is read takes room.
  void size_cache(hid_t creation, hid_t type) {
    // A scan is read in slabs of whole planes.
    const bool may_be_scan = shape_.size() == 3 && H5Tget_class(type) != H5T_FLOAT;
    const Index rows_kept = may_be_scan ? shape_[1] : 258;
    constexpr double most_slots = 1e6;
    std::array<hsize_t, H5S_MAX_RANK> chunk{};
    const int rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data());
    if (rank < 1 || rank > 3) return;
    double chunks = 1;
    auto bytes = static_cast<double>(H5Tget_size(type));
    for (int axis = 0; axis < rank; ++axis) {
      const auto side = static_cast<Index>(chunk[axis]);
      const Index kept = std::array{planes_kept, rows_kept, shape_.back()}[3 - rank + axis];
      const auto count = static_cast<double>(divide_up(std::min(shape_[axis], kept + side), side));
      chunks *= count;
      bytes *= count * static_cast<double>(side);
    }
    H5Pset_chunk_cache(access_.get(), static_cast<std::size_t>(std::min(100 * chunks, most_slots)) | 1U,
                       static_cast<std::size_t>(std::min(bytes, 1e12)), 0.0);
  }

  std::filesystem::path path_;
  std::string name_;
  std::string missing_filter_;
  Shape shape_;
  Metadata metadata_;
  Element element_;
  hid_t memory_type_ = 0;
  Object file_;
  Object access_{H5Pcreate(H5P_DATASET_ACCESS)};
  Object dataset_;
};

}  // namespace

std::unique_ptr<StoredArray> open(const std::filesystem::path& path, const std::optional<std::string>& dataset) {
  return std::make_unique<Dataset>(path, dataset);
}

}  // namespace exastep::hdf5
