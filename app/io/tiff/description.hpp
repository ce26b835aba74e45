// What ImageJ, OME and tifffile say of a stack, in the description of its first page.
#pragma once

#include <string_view>

#include "app/io/stored_array.hpp"

namespace exastep {

/// From the TIFF tags.
struct Resolution {
  double x = 1;  ///< Pixels in a unit of length.
  double y = 1;
  std::optional<double> unit_metres;
};

struct Description {
  Index imagej_images = 1;
  std::optional<Index> ome_slices;  ///< In all the files of its set.
  bool has_pages_in_order = true;   ///< Only meaningful for a stack in one file.
  std::optional<VoxelSize> voxel;   ///< Along the stored rows and columns.
  Packing packing;
};

/// Throws InputError if the pages are channels, times or separate images. `path` is for messages.
Description read_description(std::string_view text, const Resolution& resolution, const std::filesystem::path& path);

}  // namespace exastep
