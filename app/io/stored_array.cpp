#include "app/io/stored_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "base/error.hpp"
#include "base/stored.hpp"
#include "base/threads.hpp"

namespace exastep {
namespace {

template <class Stored, class Widened>
void decode(const char* stored, Index count, double* values) {
  for (Index i = 0; i < count; ++i) {
    Stored value{};
    std::memcpy(&value, stored + i * sizeof value, sizeof value);
    values[i] = static_cast<double>(static_cast<Widened>(value));
  }
}

template <class Stored, class Widened = Stored>
Element element(char kind) {
  return {fmt::format("{}{}", kind, sizeof(Stored)), sizeof(Stored), decode<Stored, Widened>};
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

std::optional<Element> element_of(const std::string& code) {
  // A true boolean may be any byte but 0: Pillow's is 255.
  static const std::vector<Element> known{
      element<std::uint8_t, bool>('b'), element<std::int8_t>('i'),   element<std::int16_t>('i'),
      element<std::int32_t>('i'),       element<std::int64_t>('i'),  element<std::uint8_t>('u'),
      element<std::uint16_t>('u'),      element<std::uint32_t>('u'), element<std::uint64_t>('u'),
      element<F16, float>('f'),         element<float>('f'),         element<double>('f'),
      element<long double>('f')};
  const auto found = std::find_if(known.begin(), known.end(), [&](const Element& each) { return each.code == code; });
  return found == known.end() ? std::nullopt : std::optional(*found);
}

std::optional<Element> element_of(NumberFormat format) {
  if (format.kind == NumberFormat::Kind::bfloat) return element<Bf16, float>('r');
  return element_of(fmt::format("{}{}", "uif"[static_cast<int>(format.kind)], format.bytes));
}

Patch StoredArray::read(const Box& box) const {
  Patch patch(box);
  const auto decode = element()->decode;
  for_each_stretch(box, [&](const Point& at, const char* stored, Index count) { decode(stored, count, &patch[at]); });
  return patch;
}

void for_each_slab(const Box& box, const std::function<void(const Box&)>& visit) {
  const std::vector<Box> slabs = slabs_of(box, Index{1} << 16);
  in_parallel(std::ssize(slabs), [&](Index slab) { visit(slabs[slab]); });
}

void visit_rows(const ArrayView& view, const Box& box, const StretchVisitor& visit) {
  const Index bytes = view.format.bytes;
  std::string gathered(view.stride[0] == 1 ? 0 : box.extent(0) * bytes, '\0');
  for_each_row(box, [&](const Point& at) {
    const auto* row = reinterpret_cast<const char*>(view.at(at));
    for (Index byte = 0; byte < bytes && !gathered.empty(); ++byte) {
      for (Index x = 0; x < box.extent(0); ++x) gathered[x * bytes + byte] = row[x * view.stride[0] * bytes + byte];
    }
    visit(at, gathered.empty() ? row : gathered.data(), box.extent(0));
  });
}

void make_boolean(Patch& patch) {
  for (double& value : patch.values) value = value == 0 ? 0 : 1;
}

Patch read_along(const StoredArray& array, const Box& box, const std::vector<int>& axes) {
  if (box.empty()) return Patch(box);
  const auto in_array = [&](const Point& at, Index beyond) {
    Point own{beyond, beyond, beyond};
    for (std::size_t i = 0; i < axes.size(); ++i) own[i] = at[axes[i]];
    return own;
  };
  Patch stored = array.read({in_array(box.lo, 0), in_array(box.hi, 1)});
  if (stored.box().cells() == box.cells()) {
    stored.move_to(box);
    return stored;
  }
  Patch patch(box);
  for_each_node(box, [&](const Point& at) { patch[at] = stored[in_array(at, 0)]; });
  return patch;
}

void refuse_file(const std::filesystem::path& path, const std::string& cause_and_remedy) {
  throw InputError(fmt::format("{}: {}", path.string(), cause_and_remedy));
}

}  // namespace exastep
