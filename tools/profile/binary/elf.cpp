#include "tools/profile/binary/elf.hpp"

namespace exastep::profile::binary {

Elf::Elf(std::string_view bytes) : bytes_(bytes), header_(read_at<Elf64_Ehdr>(bytes, 0)) {
  if (!is_elf(bytes) || header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Damaged("it is not 64-bit, little-endian ELF");
  }
  if (header_.e_shoff == 0) return;
  // Counts that do not fit the file's header are in that of the first section.
  const auto first = read_at<Elf64_Shdr>(bytes, header_.e_shoff);
  const std::uint64_t count = header_.e_shnum == 0 ? first.sh_size : header_.e_shnum;
  const std::size_t names = header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx;
  for (std::uint64_t i = 0; i < count; ++i) {
    sections_.push_back({"", read_at<Elf64_Shdr>(bytes, header_.e_shoff + i * sizeof(Elf64_Shdr))});
  }
  for (Section& section : sections_) section.name = text_at(names, section.header.sh_name);
}

std::string_view Elf::content(const Section& section) const {
  return section.header.sh_type == SHT_NOBITS ? "" : part_of(bytes_, section.header.sh_offset, section.header.sh_size);
}

std::string_view Elf::text_at(std::size_t string_section, std::uint64_t offset) const {
  constexpr std::size_t longest = 65536;
  if (string_section >= sections_.size()) throw Damaged("it lacks a table of names");
  const std::string_view table = content(sections_[string_section]);
  const std::string_view rest = table.substr(part_of(table, 0, offset).size(), longest);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace exastep::profile::binary
