#pragma once

#include <map>
#include <string_view>

#include "app/io/stored_array.hpp"

namespace exastep {

/// The attributes of an XML element, or the lines of ImageJ's description.
using Properties = std::map<std::string, std::string>;

/// The elements of OME-XML that say what the pages are.
struct OmeXml {
  std::vector<Properties> pixels;  ///< One for each image.
  std::vector<Properties> tiff_data;
};

/// `path` is for messages. Throws InputError.
OmeXml parse_ome_xml(std::string_view text, const std::filesystem::path& path);

}  // namespace exastep
