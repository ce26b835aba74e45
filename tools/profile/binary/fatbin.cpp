#include "tools/profile/binary/fatbin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace exastep::profile::binary {
namespace {

constexpr std::string_view magic = "\x50\xED\x55\xBA";

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};

struct ImageHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t padded_size;
  std::uint32_t packed_size;
  std::uint32_t unused;
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t obfuscation;
  std::uint64_t unpacked_size;
};

constexpr std::uint64_t packed_by_lz4 = 0x2000;
constexpr std::uint64_t packed_by_zstd = 0x8000;
constexpr std::uint64_t for_one_architecture = 0x100000;
constexpr std::uint64_t for_one_family = 0x200000;

std::optional<Target> target_of(const ImageHeader& header) {
  Target target{.architecture = static_cast<int>(header.architecture % 1000)};
  if ((header.flags & for_one_family) != 0) target.scope = Target::Scope::family;
  if ((header.flags & for_one_architecture) != 0) target.scope = Target::Scope::specific;
  for (const auto& [kind, form] : {std::pair{1, Target::Form::ptx}, {2, Target::Form::sass}, {8, Target::Form::lto}}) {
    target.form = form;
    if (std::cmp_equal(header.kind, kind)) return target;
  }
  return std::nullopt;
}

std::vector<Image> images_in(std::string_view bytes) {
  std::vector<Image> images;
  while (!bytes.empty()) {
    const auto header = read_at<ImageHeader>(bytes, 0);
    if (header.header_size < sizeof header) throw Damaged("an image in a fat binary has too short a header");
    Image image{{}, part_of(bytes, header.header_size, header.padded_size)};
    bytes.remove_prefix(header.header_size + header.padded_size);
    const std::optional<Target> target = target_of(header);
    if (!target) continue;
    image.target = *target;
    if ((header.flags & (packed_by_lz4 | packed_by_zstd)) != 0) {
      image.packing = (header.flags & packed_by_lz4) != 0 ? Image::Packing::lz4 : Image::Packing::zstd;
      image.stored = image.stored.substr(0, header.packed_size);
      image.unpacked_size = header.unpacked_size;
    }
    images.push_back(image);
  }
  return images;
}

/// Nearly every system has these libraries, but few have their headers, and only this needs them.
template <class Function>
Function* function_in(const char* library, const char* name) {
  void* file = dlopen(library, RTLD_NOW);
  void* function = file == nullptr ? nullptr : dlsym(file, name);
  if (function == nullptr) throw Damaged(fmt::format("it is compressed, and {} is not installed", library));
  return reinterpret_cast<Function*>(function);
}

}  // namespace

bool is_fatbin(std::string_view bytes) { return bytes.starts_with(magic); }

std::vector<std::vector<Image>> read_fatbins(std::string_view bytes) {
  std::vector<std::vector<Image>> modules;
  // The linker leaves gaps between them.
  for (std::size_t start = 0; (start = bytes.find(magic, start)) != std::string_view::npos;) {
    const auto header = read_at<FatbinHeader>(bytes, start);
    if (header.header_size < sizeof header) throw Damaged("a fat binary has too short a header");
    modules.push_back(images_in(part_of(bytes, start + header.header_size, header.size)));
    start += header.header_size + header.size;
  }
  return modules;
}

std::string unpack(const Image& image) {
  if (image.packing == Image::Packing::none) return std::string(image.stored);
  constexpr std::uint64_t largest = std::numeric_limits<int>::max();
  constexpr std::uint64_t greatest_ratio = 2000;
  if (std::max(image.unpacked_size, image.stored.size()) > largest ||
      image.unpacked_size / greatest_ratio > image.stored.size()) {
    throw Damaged("it would unpack to more than 2 GB, or 2000 times its size");
  }
  std::string bytes(image.unpacked_size, '\0');
  std::size_t written = 0;
  if (image.packing == Image::Packing::lz4) {
    static auto* const lz4 = function_in<int(const char*, char*, int, int)>("liblz4.so.1", "LZ4_decompress_safe");
    written =
        lz4(image.stored.data(), bytes.data(), static_cast<int>(image.stored.size()), static_cast<int>(bytes.size()));
  } else {
    static auto* const zstd =
        function_in<std::size_t(void*, std::size_t, const void*, std::size_t)>("libzstd.so.1", "ZSTD_decompress");
    written = zstd(bytes.data(), bytes.size(), image.stored.data(), image.stored.size());
  }
  if (written != bytes.size()) throw Damaged("it does not unpack");
  return bytes;
}

}  // namespace exastep::profile::binary
