#pragma once

#include "app/io/hdf5/library.hpp"

namespace exastep::hdf5 {

/// Throws InputError.
Object open_file(const std::filesystem::path& path);

/// A negative object if `file` has no dataset of that name. Throws InputError if the name leads to something that
/// cannot be opened. The files that external links lead through are added to `files`.
Object open_dataset(hid_t file, const std::string& name, Paths& files);

/// Throws InputError.
Shape shape_of_dataset(hid_t dataset);

/// Adds all files that hold the dataset's values to `files`. Throws InputError if a part of the values is missing,
/// where the library would read zeros without a word.
void check_storage(hid_t dataset, const std::string& name, Paths& files);

}  // namespace exastep::hdf5
