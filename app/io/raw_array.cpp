#include "app/io/raw_array.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <numeric>

#include "base/text.hpp"

namespace exastep {

int close_descriptor(int descriptor) { return close(descriptor); }

RawArray::RawArray(const std::filesystem::path& path) : path_(path) {
  std::error_code failure;
  file_bytes_ = static_cast<Index>(std::filesystem::file_size(path, failure));
  const int descriptor = failure ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    refuse(fmt::format("cannot read it: {}; check the path", errno_text(failure ? failure.value() : errno)));
  file_ = decltype(file_)(descriptor);
}

void RawArray::describe(RawLayout layout) {
  layout_ = std::move(layout);
  auto needed = static_cast<long double>(layout_.element.bytes);
  for (const Index extent : shape()) needed *= extent;
  if (needed > file_bytes_ - layout_.offset) {
    refuse(fmt::format("it is cut off: shape {} needs {:.0f} bytes, but it holds {}; save it again",
                       shape_text(shape()), needed, file_bytes_ - layout_.offset));
  }
}

std::string RawArray::bytes_at(Index offset, Index length) const {
  std::string bytes(length, '\0');
  for (Index done = 0; done < length;) {
    const ssize_t got = pread(file_.get(), bytes.data() + done, length - done, offset + done);
    if (got == 0) refuse("it is cut off; save it again");
    if (got < 0 && errno != EINTR) refuse(fmt::format("cannot read it: {}", errno_text(errno)));
    done += std::max<ssize_t>(got, 0);
  }
  return bytes;
}

std::string RawArray::elements_at(Index first, Index count) const {
  const Index each = layout_.element.bytes;
  std::string bytes = bytes_at(layout_.offset + first * each, count * each);
  if (layout_.byte_order == std::endian::native) return bytes;
  for (auto element = bytes.begin(); element != bytes.end(); element += each) std::reverse(element, element + each);
  return bytes;
}

Index RawArray::size() const { return std::accumulate(shape().begin(), shape().end(), Index{1}, std::multiplies()); }

std::vector<std::byte> RawArray::read_all() const {
  const Index count = size();
  const Index each = layout_.element.bytes;
  const std::string stored = elements_at(0, count);
  std::vector<std::byte> bytes(stored.size());
  for (Index from = 0; from < count; ++from) {
    Index to = layout_.fortran_order ? 0 : from;
    for (Index axis = 0, rest = from; layout_.fortran_order && axis < std::ssize(shape()); rest /= shape()[axis++]) {
      to = to * shape()[axis] + rest % shape()[axis];
    }
    std::memcpy(&bytes[to * each], &stored[from * each], each);
  }
  return bytes;
}

std::string RawArray::elements_in(const Box& box, const Point& extents) const {
  const Layout file = Layout::dense({{}, extents});
  std::string bytes;
  for_each_run(box, file.box, [&](const Point& at, Index count) { bytes += elements_at(file.index(at), count); });
  return bytes;
}

void RawArray::for_each_stretch(const Box& box, const StretchVisitor& visit) const {
  Point extents{1, 1, 1};
  std::copy(shape().rbegin(), shape().rend(), extents.begin());
  const auto in_file = [&](Point at) {
    if (layout_.fortran_order) std::reverse(at.begin(), at.begin() + std::ssize(shape()));
    return at;
  };
  // Whole rows of the file are read at once, whichever way they run.
  for_each_slab({in_file(box.lo), in_file(box.hi)}, [&](const Box& slab) {
    std::string bytes = elements_in(slab, in_file(extents));
    ArrayView view = view_of(reinterpret_cast<std::byte*>(bytes.data()), Layout::dense(slab), layout_.element);
    view.stride = in_file(view.stride);
    visit_rows(view, {in_file(slab.lo), in_file(slab.hi)}, visit);
  });
}

}  // namespace exastep
