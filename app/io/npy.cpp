#include "app/io/npy.hpp"

#include <fmt/format.h>

#include <sstream>

namespace exastep {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr Index max_header_bytes = 65'535;

/// The text that follows `key` in the header's Python dictionary, without blanks, up to one of `ends`.
std::string value_of(std::string header, const std::string& key, const char* ends) {
  std::erase_if(header, [](char letter) { return letter == ' ' || letter == '\'' || letter == '"'; });
  const std::size_t found = header.find(key + ":");
  if (found == std::string::npos) return {};
  const std::size_t first = found + key.size() + 1;
  return header.substr(first, header.find_first_of(ends, first) - first);
}

}  // namespace

std::string npy_header(const Shape& shape, Precision precision) {
  std::string text = fmt::format("{{'descr': '{}f{}', 'fortran_order': False, 'shape': {}, }}", native_order,
                                 bytes_of(precision), shape_text(shape));
  // The format pads with blanks and a newline, so that the values start at a multiple of 64 bytes.
  const Index preamble = std::ssize(magic) + 4;
  text.resize(round_up(preamble + std::ssize(text) + 1, 64) - preamble - 1, ' ');
  text += '\n';
  return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

NpyReader::NpyReader(const std::filesystem::path& path) : RawArray(path) {
  const std::string start = bytes_at(0, std::min<Index>(file_bytes(), 12));
  if (start.size() < 12 || !start.starts_with(magic))
    refuse("this is not a .npy file; save one array with numpy.save, or see docs/files.md for other formats");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3)
    refuse(fmt::format("its .npy version {} is unknown; save it as version 1, 2 or 3", version));
  const Index length_bytes = version == 1 ? 2 : 4;
  Index header_bytes = 0;
  for (Index i = length_bytes - 1; i >= 0; --i)
    header_bytes = header_bytes * 256 + static_cast<unsigned char>(start[8 + i]);
  if (header_bytes > max_header_bytes) refuse("its header is longer than 64 kB; save a plain array of numbers");
  RawLayout layout = parse_header(bytes_at(8 + length_bytes, header_bytes));
  layout.offset = 8 + length_bytes + header_bytes;
  describe(layout);
}

RawLayout NpyReader::parse_header(const std::string& text) const {
  const std::string type = value_of(text, "descr", ",}");
  const std::string order = value_of(text, "fortran_order", ",}");
  std::string extents = value_of(text, "shape", ")");
  if (type.empty() || (order != "True" && order != "False") || !extents.starts_with('(')) {
    refuse("its header is damaged; save it again");
  }
  const auto element = element_of(type.substr(1));
  if (!element) refuse(fmt::format("it holds '{}', not real numbers; convert it with astype(float)", type));
  RawLayout layout{.shape = {}, .element = *element, .fortran_order = order == "True"};
  if (type[0] == '<') layout.byte_order = std::endian::little;
  if (type[0] == '>') layout.byte_order = std::endian::big;

  // Python 2 wrote an L after long integers.
  std::replace_if(
      extents.begin(), extents.end(), [](char letter) { return letter == '(' || letter == ',' || letter == 'L'; }, ' ');
  std::istringstream numbers(extents);
  for (Index extent = 0; numbers >> extent;) layout.shape.push_back(extent);
  if (!numbers.eof() || extents.find('-') != std::string::npos) refuse("its header is damaged; save it again");
  return layout;
}

}  // namespace exastep
