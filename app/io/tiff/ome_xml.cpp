#include "app/io/tiff/ome_xml.hpp"

#include <expat.h>
#include <fmt/format.h>

#include <memory>

namespace exastep {
namespace {

void keep_element(void* into, const char* qualified, const char** attributes) {
  std::string_view name = qualified;
  name.remove_prefix(name.rfind(':') + 1);
  if (name != "Pixels" && name != "TiffData") return;
  auto& found = *static_cast<OmeXml*>(into);
  Properties& properties = (name == "Pixels" ? found.pixels : found.tiff_data).emplace_back();
  for (; *attributes != nullptr; attributes += 2) properties[attributes[0]] = attributes[1];
}

}  // namespace

OmeXml parse_ome_xml(std::string_view text, const std::filesystem::path& path) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  OmeXml found;
  XML_SetUserData(parser.get(), &found);
  XML_SetStartElementHandler(parser.get(), keep_element);
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) == XML_STATUS_OK) return found;
  refuse_file(path, fmt::format("its OME-XML, which tells slices from channels, is damaged (Expat: {}); save it again",
                                XML_ErrorString(XML_GetErrorCode(parser.get()))));
}

}  // namespace exastep
