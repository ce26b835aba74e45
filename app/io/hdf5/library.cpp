#include "app/io/hdf5/library.hpp"

namespace exastep::hdf5 {

Object file_access() {
  // After a failed write, the library's clean-up at exit would try that file again.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Object access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access.get(), false, true);
  return access;
}

std::string last_error() {
  std::string text = "unknown";
  const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* into) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(into) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &text);
  return text.substr(0, text.find('\n'));
}

}  // namespace exastep::hdf5

extern "C" [[gnu::visibility("default")]] const void* exastep_hdf5_module() {
  static constexpr exastep::Hdf5Module module{exastep::hdf5::open, exastep::hdf5::lay_out};
  return &module;
}
