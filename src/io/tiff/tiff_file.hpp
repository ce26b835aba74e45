#pragma once

#include <memory>

#include "io/raw_array.hpp"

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
};

/// All calls throw InputError.
class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path);

  /// Leaves thumbnails out. It comes right after opening, or after `contiguous_stack`.
  std::vector<TiffPage> pages();

  /// Past 4 GB, ImageJ describes only the first image, and the others follow it. It comes right after opening.
  std::optional<RawLayout> contiguous_stack();

  /// A piece's rows, with one element a pixel.
  std::string decode(const TiffPage& page, Index piece);

 private:
  [[noreturn]] void refuse_damaged() const;
  [[nodiscard]] TiffPage current_page() const;
  [[nodiscard]] Index imagej_images() const;

  std::filesystem::path path_;
  std::unique_ptr<tiff, void (*)(tiff*)> file_;
};

}  // namespace exastep
