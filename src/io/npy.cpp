#include "io/npy.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr Index max_header_bytes = 65'535;

template <class Stored>
double decode(const char* bytes) {
  Stored value{};
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

double decode_half(const char* bytes) {
  const auto bits = static_cast<int>(decode<std::uint16_t>(bytes));
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

const std::map<std::string, double (*)(const char*)>& decoders() {
  static const std::map<std::string, double (*)(const char*)> by_type{
      {"b1", decode<std::uint8_t>},
      {"i1", decode<std::int8_t>},
      {"i2", decode<std::int16_t>},
      {"i4", decode<std::int32_t>},
      {"i8", decode<std::int64_t>},
      {"u1", decode<std::uint8_t>},
      {"u2", decode<std::uint16_t>},
      {"u4", decode<std::uint32_t>},
      {"u8", decode<std::uint64_t>},
      {"f2", decode_half},
      {"f4", decode<float>},
      {"f8", decode<double>},
      {fmt::format("f{}", sizeof(long double)), decode<long double>}};
  return by_type;
}

/// The text that follows `key` in the header's Python dictionary, without blanks, up to one of `ends`.
std::string value_of(std::string header, const std::string& key, const char* ends) {
  std::erase_if(header, [](char letter) { return letter == ' ' || letter == '\'' || letter == '"'; });
  const std::size_t found = header.find(key + ":");
  if (found == std::string::npos) return {};
  const std::size_t first = found + key.size() + 1;
  return header.substr(first, header.find_first_of(ends, first) - first);
}

}  // namespace

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

Shape shape_of(const Box& box, const std::vector<int>& axes) {
  Shape shape(axes.size());
  std::transform(axes.rbegin(), axes.rend(), shape.begin(), [&](int axis) { return box.extent(axis); });
  return shape;
}

std::vector<int> all_axes(int dims) { return dims == 2 ? std::vector{0, 1} : std::vector{0, 1, 2}; }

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

int close_descriptor(int descriptor) { return close(descriptor); }

NpyReader::NpyReader(const std::filesystem::path& path) : path_(path) {
  std::error_code failure;
  const auto file_bytes = static_cast<Index>(std::filesystem::file_size(path, failure));
  const int descriptor = failure ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    refuse(fmt::format("cannot read it: {}; check the path", errno_text(failure ? failure.value() : errno)));
  file_ = decltype(file_)(descriptor);

  const std::string start = bytes_at(0, std::min<Index>(file_bytes, 12));
  if (start.size() < 12 || !start.starts_with(magic)) refuse("this is not a .npy file; save one array with numpy.save");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3)
    refuse(fmt::format("its .npy version {} is unknown; save it as version 1, 2 or 3", version));
  const Index length_bytes = version == 1 ? 2 : 4;
  Index header_bytes = 0;
  for (Index i = length_bytes - 1; i >= 0; --i)
    header_bytes = header_bytes * 256 + static_cast<unsigned char>(start[8 + i]);
  if (header_bytes > max_header_bytes) refuse("its header is longer than 64 kB; save a plain array of numbers");
  parse_header(bytes_at(8 + length_bytes, header_bytes));
  data_offset_ = 8 + length_bytes + header_bytes;

  auto needed = static_cast<long double>(element_bytes_);
  for (const Index extent : shape_) needed *= extent;
  if (needed > file_bytes - data_offset_) {
    refuse(fmt::format("it is cut off: shape {} needs {:.0f} bytes, but it holds {}; save it again", shape_text(shape_),
                       needed, file_bytes - data_offset_));
  }
}

void NpyReader::parse_header(const std::string& text) {
  const std::string type = value_of(text, "descr", ",}");
  const std::string order = value_of(text, "fortran_order", ",}");
  std::string extents = value_of(text, "shape", ")");
  if (type.empty() || (order != "True" && order != "False") || !extents.starts_with('(')) {
    refuse("its header is damaged; save it again");
  }
  const auto decoder = decoders().find(type.substr(1));
  if (decoder == decoders().end())
    refuse(fmt::format("it holds '{}', not real numbers; convert it with astype(float)", type));
  std::tie(type_, decode_) = *decoder;
  element_bytes_ = std::stoi(type.substr(2));
  swapped_ = (type[0] == '<' || type[0] == '>') && type[0] != native_order;
  fortran_order_ = order == "True";

  // Python 2 wrote an L after long integers.
  std::replace_if(
      extents.begin(), extents.end(), [](char letter) { return letter == '(' || letter == ',' || letter == 'L'; }, ' ');
  std::istringstream numbers(extents);
  for (Index extent = 0; numbers >> extent;) shape_.push_back(extent);
  if (!numbers.eof() || extents.find('-') != std::string::npos) refuse("its header is damaged; save it again");
}

void NpyReader::refuse(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}", path_.string(), cause));
}

std::string NpyReader::bytes_at(Index offset, Index length) const {
  std::string bytes(length, '\0');
  for (Index done = 0; done < length;) {
    const ssize_t got = pread(file_.get(), bytes.data() + done, length - done, offset + done);
    if (got == 0) refuse("it is cut off; save it again");
    if (got < 0 && errno != EINTR) refuse(fmt::format("cannot read it: {}", errno_text(errno)));
    done += std::max<ssize_t>(got, 0);
  }
  return bytes;
}

Index NpyReader::size() const { return std::accumulate(shape_.begin(), shape_.end(), Index{1}, std::multiplies()); }

std::vector<std::byte> NpyReader::read_all() const {
  const std::string stored = bytes_at(data_offset_, size() * element_bytes_);
  std::vector<std::byte> bytes(stored.size());
  const Index count = size();
  for (Index from = 0; from < count; ++from) {
    Index to = fortran_order_ ? 0 : from;
    for (Index axis = 0, rest = from; fortran_order_ && axis < std::ssize(shape_); rest /= shape_[axis++]) {
      to = to * shape_[axis] + rest % shape_[axis];
    }
    std::byte* element = &bytes[to * element_bytes_];
    std::memcpy(element, &stored[from * element_bytes_], element_bytes_);
    if (swapped_) std::reverse(element, element + element_bytes_);
  }
  return bytes;
}

Patch NpyReader::read(const Box& box, const std::vector<int>& axes) const {
  std::vector<int> fastest_first = axes;
  Shape extents(shape_.rbegin(), shape_.rend());
  if (fortran_order_) {
    std::reverse(fastest_first.begin(), fastest_first.end());
    extents = shape_;
  }
  Point stride{};
  for (Index i = 0, next = element_bytes_; i < std::ssize(axes); next *= extents[i++]) stride[fastest_first[i]] = next;

  Patch patch(box);
  const int along = fastest_first[0];
  for_each_node(box.with(along, box.lo[along], box.lo[along] + 1), [&](Point at) {
    const Index offset = data_offset_ + at[0] * stride[0] + at[1] * stride[1] + at[2] * stride[2];
    std::string run = bytes_at(offset, box.extent(along) * element_bytes_);
    for (char* element = run.data(); at[along] < box.hi[along]; ++at[along], element += element_bytes_) {
      if (swapped_) std::reverse(element, element + element_bytes_);
      patch[at] = decode_(element);
    }
  });
  return patch;
}

}  // namespace exastep
