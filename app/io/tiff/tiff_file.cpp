#include "app/io/tiff/tiff_file.hpp"

#include <fmt/format.h>
#include <tiffio.h>

#include <cstdio>
#include <cstring>
#include <mutex>

namespace exastep {
namespace {

/// A damaged header must not make us ask for all memory.
constexpr double most_piece_bytes = 16e9;

thread_local std::string last_error;

void keep_error(const char* /*function*/, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (last_error.empty()) last_error = text.data();
}

TIFF* open_quietly(const std::filesystem::path& path) {
  const RawArray readable(path);
  static std::once_flag quiet;
  std::call_once(quiet, [] {
    TIFFSetErrorHandler(keep_error);
    TIFFSetWarningHandler(nullptr);
  });
  last_error.clear();
  // Not mapped, or all of the file that was read would count as our memory.
  return TIFFOpen(path.c_str(), "rm");
}

template <class Value>
Value tag(TIFF* file, std::uint32_t number) {
  Value value{};
  TIFFGetFieldDefaulted(file, number, &value);
  return value;
}

/// Samples that fill no whole bytes are packed from the highest bit on, and each row starts a byte.
std::string unpacked(const std::string& packed, const TiffPage& page) {
  const Index row_bytes = divide_up(page.piece_width * page.bits, 8);
  const Index rows = std::ssize(packed) / row_bytes;
  std::string elements(rows * page.piece_width * page.element.bytes, '\0');
  char* next = elements.data();
  for (Index row = 0; row < rows; ++row) {
    const char* byte = &packed[row * row_bytes];
    std::uint64_t held = 0;
    for (Index x = 0, count = 0; x < page.piece_width; ++x, next += page.element.bytes) {
      for (; count < page.bits; count += 8) held = held << 8 | static_cast<unsigned char>(*byte++);
      count -= page.bits;
      const auto sample =
          static_cast<std::uint32_t>(held >> count & ((std::uint64_t{1} << static_cast<unsigned>(page.bits)) - 1));
      if (page.element.bytes == 1) {
        *next = static_cast<char>(sample);
      } else {
        std::memcpy(next, &sample, sizeof sample);
      }
    }
  }
  return elements;
}

std::optional<Element> element_for(int format, int bits) {
  if (format == SAMPLEFORMAT_VOID) format = SAMPLEFORMAT_UINT;
  if (bits % 8 != 0)
    return format == SAMPLEFORMAT_UINT && bits < 32 ? element_of(bits < 8 ? "u1" : "u4") : std::nullopt;
  if (format < SAMPLEFORMAT_UINT || format > SAMPLEFORMAT_IEEEFP || bits > 64) return std::nullopt;
  return element_of(fmt::format("{}{}", "uif"[format - SAMPLEFORMAT_UINT], bits / 8));
}

}  // namespace

TiffFile::TiffFile(const std::filesystem::path& path) : path_(path), file_(open_quietly(path), TIFFClose) {
  if (!file_) refuse_damaged();
}

void TiffFile::refuse_damaged() const {
  refuse_file(path_, fmt::format("it is damaged, cut off or no TIFF file (libtiff: {}); save it again",
                                 last_error.empty() ? "data is missing" : last_error));
}

TiffPage TiffFile::current_page() const {
  TIFF* file = file_.get();
  if (const auto samples = tag<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL); samples != 1) {
    refuse_file(path_, fmt::format("it has {} samples a pixel, as colour images do; save it as grey values or labels, "
                                   "in tifffile with photometric='minisblack'",
                                   samples));
  }
  if (tag<std::uint32_t>(file, TIFFTAG_IMAGEDEPTH) > 1)
    refuse_file(path_, "one of its pages is a whole volume; save it with a page for each slice");
  if (const auto scheme = tag<std::uint16_t>(file, TIFFTAG_COMPRESSION); TIFFIsCODECConfigured(scheme) == 0)
    refuse_file(path_, fmt::format("this libtiff lacks its compression, number {}; save it with deflate", scheme));
  const int bits = tag<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE);
  const auto element = element_for(tag<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT), bits);
  if (!element) {
    refuse_file(path_, fmt::format("its samples of {} bits are complex or of a rare kind; save it with integers or "
                                   "floats of 8, 16, 32 or 64 bits",
                                   bits));
  }
  TiffPage page{TIFFCurrentDirOffset(file), tag<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH),
                tag<std::uint32_t>(file, TIFFTAG_IMAGELENGTH), bits, *element};
  page.orientation = tag<std::uint16_t>(file, TIFFTAG_ORIENTATION);
  const bool tiled = TIFFIsTiled(file) != 0;
  page.piece_width = tiled ? tag<std::uint32_t>(file, TIFFTAG_TILEWIDTH) : page.width;
  page.piece_height = tiled ? tag<std::uint32_t>(file, TIFFTAG_TILELENGTH)
                            : std::min<Index>(page.height, tag<std::uint32_t>(file, TIFFTAG_ROWSPERSTRIP));
  if (page.piece_width == 0 || page.piece_height == 0) refuse_damaged();
  if (static_cast<double>(page.piece_width) * static_cast<double>(page.piece_height * element->bytes) >
      most_piece_bytes)
    refuse_file(path_, "one of its strips or tiles holds more than 16 GB; save it with smaller ones");
  return page;
}

std::vector<TiffPage> TiffFile::pages() {
  std::vector<TiffPage> found;
  while (true) {
    const bool thumbnail = (tag<std::uint32_t>(file_.get(), TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    if (!thumbnail || found.empty()) found.push_back(current_page());
    if (TIFFLastDirectory(file_.get()) != 0) break;
    last_error.clear();
    if (TIFFReadDirectory(file_.get()) == 0) refuse_damaged();
  }
  return found;
}

Description TiffFile::description() const {
  TIFF* file = file_.get();
  Resolution resolution;
  const auto x = tag<float>(file, TIFFTAG_XRESOLUTION);
  const auto y = tag<float>(file, TIFFTAG_YRESOLUTION);
  if (x > 0 && y > 0) {
    resolution = {x, y, {}};
    const auto unit = tag<std::uint16_t>(file, TIFFTAG_RESOLUTIONUNIT);
    if (unit == RESUNIT_INCH) resolution.unit_metres = 0.0254;
    if (unit == RESUNIT_CENTIMETER) resolution.unit_metres = 1e-2;
  }
  const char* text = tag<const char*>(file, TIFFTAG_IMAGEDESCRIPTION);
  return read_description(text == nullptr ? "" : text, resolution, path_);
}

std::optional<RawLayout> TiffFile::contiguous_stack(Index images) const {
  TIFF* file = file_.get();
  if (images <= 1 || TIFFLastDirectory(file) == 0) return std::nullopt;
  const TiffPage page = current_page();
  if (tag<std::uint16_t>(file, TIFFTAG_COMPRESSION) != COMPRESSION_NONE || TIFFIsTiled(file) != 0 || page.bits % 8 != 0)
    return std::nullopt;
  return RawLayout{{images, page.height, page.width},
                   page.element,
                   TIFFIsBigEndian(file) != 0 ? std::endian::big : std::endian::little,
                   static_cast<Index>(TIFFGetStrileOffset(file, 0))};
}

std::string TiffFile::decode(const TiffPage& page, Index piece) {
  TIFF* file = file_.get();
  last_error.clear();
  if (TIFFCurrentDirOffset(file) != page.directory && TIFFSetSubDirectory(file, page.directory) == 0) refuse_damaged();
  const bool tiled = TIFFIsTiled(file) != 0;
  const Index rows = tiled ? page.piece_height : std::min(page.piece_height, page.height - piece * page.piece_height);
  std::string bytes(rows * divide_up(page.piece_width * page.bits, 8), '\0');
  const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  if (read(file, static_cast<std::uint32_t>(piece), bytes.data(), std::ssize(bytes)) != std::ssize(bytes))
    refuse_damaged();
  return page.bits % 8 == 0 ? bytes : unpacked(bytes, page);
}

}  // namespace exastep
