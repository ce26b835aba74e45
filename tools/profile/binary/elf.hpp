#pragma once

#include <elf.h>

#include <vector>

#include "tools/profile/binary/bytes.hpp"

namespace exastep::profile::binary {

/// A view of a program, a library, an object file or a cubin. Everything throws Damaged.
class Elf {
 public:
  struct Section {
    std::string_view name;
    Elf64_Shdr header;
  };

  explicit Elf(std::string_view bytes);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  /// Empty for a section that takes no room in the file.
  [[nodiscard]] std::string_view content(const Section& section) const;
  [[nodiscard]] std::string_view text_at(std::size_t string_section, std::uint64_t offset) const;

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Section> sections_;
};

inline bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

}  // namespace exastep::profile::binary
