#pragma once

#include <hdf5.h>

#include "app/io/formats.hpp"
#include "base/handle.hpp"

namespace exastep::hdf5 {

/// Any of the library's objects. A negative one stands for a failure, and any call that is given it fails too.
using Object = Handle<hid_t, H5Idec_ref>;

/// Silences the library's own messages too. Locks are left out, since many cluster file systems refuse them.
Object file_access();

/// The innermost cause of the last call's failure.
std::string last_error();

std::unique_ptr<StoredArray> open(const std::filesystem::path& path, const std::optional<std::string>& dataset);
std::vector<Index> lay_out(const std::filesystem::path& path, const Frame& frame);

}  // namespace exastep::hdf5
