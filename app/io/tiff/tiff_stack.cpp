#include <fmt/format.h>
#include <omp.h>

#include <list>
#include <map>

#include "app/io/formats.hpp"
#include "app/io/tiff/tiff_file.hpp"
#include "app/io/tiff/upright_image.hpp"
#include "base/threads.hpp"

namespace exastep {
namespace {

/// Decodes only the pieces that a box touches, on all threads, and keeps those that were used last.
class TiffStack final : public StoredArray {
 public:
  explicit TiffStack(Paths files) : files_(std::move(files)) {
    for (std::size_t file = 0; file < files_.size(); ++file) {
      const std::vector<TiffPage> pages = TiffFile(files_[file]).pages();
      // Several pages may be channels, which the description would refuse.
      if (file > 0 && pages.size() > 1) static_cast<void>(TiffFile(files_[file]).description());
      for (const TiffPage& page : pages) add(file, page);
    }
    const TiffPage& first = planes_[0].page;
    shape_ = {first.height, first.width};
    if (planes_.size() > 1) shape_.insert(shape_.begin(), std::ssize(planes_));
  }

  [[nodiscard]] const Shape& shape() const override { return shape_; }

  [[nodiscard]] const Element* element() const override { return &planes_[0].page.element; }

  void for_each_stretch(const Box& box, const StretchVisitor& visit) const override {
    std::vector<Piece*> touched;
    for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
      const TiffPage& page = planes_[z].page;
      const Index width = page.piece_width;
      const Index height = page.piece_height;
      const Box pieces{{box.lo[0] / width, box.lo[1] / height, z},
                       {divide_up(box.hi[0], width), divide_up(box.hi[1], height), z + 1}};
      for_each_node(pieces, [&](const Point& at) {
        touched.push_back(&used({z, at[1] * divide_up(page.width, width) + at[0]},
                                shifted({{}, {width, height, 1}}, {at[0] * width, at[1] * height, z})));
      });
    }
    readers_.resize(std::max<std::size_t>(readers_.size(), omp_get_max_threads()));
    in_parallel(std::ssize(touched), [&](Index number) {
      Piece& piece = *touched[number];
      if (piece.bytes.empty()) decode(piece);
      const Box wanted = intersect(box, piece.layout.box);
      for_each_row(wanted, [&](const Point& at) {
        visit(at, &piece.bytes[piece.layout.index(at) * element()->bytes], wanted.extent(0));
      });
    });
    forget_old_pieces(box);
  }

 private:
  struct Plane {
    std::size_t file;
    TiffPage page;
  };
  using Key = std::pair<Index, Index>;  ///< A plane, and a piece of it.
  struct Piece {
    Key key;
    Layout layout;
    std::string bytes;  ///< Empty until it is decoded.
  };
  using Pieces = std::list<Piece>;
  /// libtiff decodes on one thread for each open file.
  struct Reader {
    std::optional<TiffFile> open;
    std::size_t file = 0;
  };

  void add(std::size_t file, const TiffPage& page) {
    planes_.push_back({file, page});
    const auto text_of = [](const TiffPage& of) {
      return fmt::format("{} x {} pixels of type {} in orientation {}", of.width, of.height, of.element.code,
                         of.orientation);
    };
    if (text_of(page) == text_of(planes_[0].page)) return;
    refuse_file(files_[file], fmt::format("slice {} has {}, but the first has {}; save all slices alike",
                                          planes_.size(), text_of(page), text_of(planes_[0].page)));
  }

  Piece& used(const Key& key, const Box& nodes) const {
    if (const auto found = places_.find(key); found != places_.end()) {
      pieces_.splice(pieces_.begin(), pieces_, found->second);
    } else {
      pieces_.push_front({key, Layout::dense(nodes), {}});
      places_[key] = pieces_.begin();
      bytes_kept_ += nodes.cells() * element()->bytes;
    }
    return pieces_.front();
  }

  void decode(Piece& piece) const {
    const Plane& plane = planes_[piece.key.first];
    Reader& reader = readers_[omp_get_thread_num()];
    if (!reader.open || reader.file != plane.file) reader.open.emplace(files_[plane.file]);
    reader.file = plane.file;
    piece.bytes = reader.open->decode(plane.page, piece.key.second);
  }

  /// Boxes come with x fastest, then y. So a piece is needed again only within the same band of rows or the next.
  void forget_old_pieces(const Box& box) const {
    const TiffPage& page = planes_[box.lo[2]].page;
    const Index rows = std::min(round_up(page.height, page.piece_height), box.extent(1) + 2 * page.piece_height);
    const Index band_bytes = rows * round_up(page.width, page.piece_width) * page.element.bytes;
    room_ = std::max(room_, band_bytes * std::max(planes_kept, box.extent(2)));
    while (bytes_kept_ > room_) {
      bytes_kept_ -= pieces_.back().layout.size * page.element.bytes;
      places_.erase(pieces_.back().key);
      pieces_.pop_back();
    }
  }

  Paths files_;
  std::vector<Plane> planes_;
  Shape shape_;
  mutable std::vector<Reader> readers_;  ///< By thread.
  mutable Pieces pieces_;                ///< The one used last comes first.
  mutable std::map<Key, Pieces::iterator> places_;
  mutable Index bytes_kept_ = 0;
  mutable Index room_ = 32'000'000;
};

void check_ome_slices(const Description& description, const Shape& shape, const Paths& files) {
  if (!description.ome_slices || files.size() > 1) return;
  const Index pages = shape.size() == 3 ? shape[0] : 1;
  // One page is a 2D image, even if it is also a slice of a set of files.
  if (pages > 1 && pages != *description.ome_slices) {
    refuse_file(files[0], fmt::format("it has {} pages, but its OME-XML says SizeZ={}; name all files of the stack, or "
                                      "save it again",
                                      pages, *description.ome_slices));
  }
  if (pages > 1 && !description.has_pages_in_order)
    refuse_file(files[0],
                "its OME-XML lists the pages in another order than that of z; save it with a page for each z");
}

std::unique_ptr<StoredArray> open(const Paths& files) {
  const TiffFile first(files[0]);
  const int orientation = first.current_page().orientation;
  const Description description = first.description();
  std::unique_ptr<StoredArray> pages;
  if (const auto layout = first.contiguous_stack(description.imagej_images); layout && files.size() == 1) {
    auto array = std::make_unique<RawArray>(files[0]);
    array->describe(*layout);
    pages = std::move(array);
  } else {
    pages = std::make_unique<TiffStack>(files);
  }
  check_ome_slices(description, pages->shape(), files);
  return upright_image(std::move(pages), orientation, {files, description.packing, description.voxel});
}

}  // namespace
}  // namespace exastep

extern "C" [[gnu::visibility("default")]] const void* exastep_tiff_module() {
  static constexpr exastep::TiffModule module{exastep::open};
  return &module;
}
