#pragma once

#include <memory>

#include "app/io/raw_array.hpp"
#include "app/io/tiff/description.hpp"

struct tiff;

namespace exastep {

/// An image of one number a pixel. It is stored in pieces, strips or tiles, which are numbered with x fastest.
struct TiffPage {
  std::uint64_t directory = 0;
  Index width = 0;
  Index height = 0;
  int bits = 0;
  Element element;  ///< What `decode` gives.
  Index piece_width = 0;
  Index piece_height = 0;
  int orientation = 1;  ///< As the tag numbers it, from 1 to 8.
};

/// All calls throw InputError.
class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path);

  /// Right after opening, the first page is current.
  [[nodiscard]] TiffPage current_page() const;
  /// That of the current page.
  [[nodiscard]] Description description() const;

  /// Leaves thumbnails out. It starts at the current page and moves on to the last.
  std::vector<TiffPage> pages();

  /// Past 4 GB, ImageJ describes only the first image, and the others follow it. It comes before `pages`.
  [[nodiscard]] std::optional<RawLayout> contiguous_stack(Index images) const;

  /// A piece's rows, with one element a pixel.
  std::string decode(const TiffPage& page, Index piece);

 private:
  [[noreturn]] void refuse_damaged() const;

  std::filesystem::path path_;
  std::unique_ptr<tiff, void (*)(tiff*)> file_;
};

}  // namespace exastep
