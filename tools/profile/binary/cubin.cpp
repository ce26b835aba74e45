#include "tools/profile/binary/cubin.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <memory>

namespace exastep::profile::binary {
namespace {

/// The attributes of the .nv.info sections, by the numbers behind cuobjdump's names for them.
constexpr std::uint8_t frame_size = 0x11;
constexpr std::uint8_t least_stack_size = 0x12;
constexpr std::uint8_t register_count = 0x2F;
constexpr std::uint8_t cuda_version = 0x37;
constexpr std::uint8_t annotations = 0x55;
/// And of .nv.compat.
constexpr std::uint8_t accelerator_target = 0x09;

constexpr std::uint8_t is_kernel = 0x10;  // In a symbol's st_other.
constexpr std::uint32_t spill_annotation = 1;
/// CUDA 12.6 annotates spills, and 12.4 does not.
constexpr std::uint32_t annotating_version = 126;

void each_attribute(std::string_view bytes, const std::function<void(std::uint8_t, std::string_view)>& take) {
  constexpr std::uint8_t has_length = 4;  // The other formats hold their value in place of the length.
  while (!bytes.empty()) {
    const auto length = read_at<std::uint16_t>(bytes, 2);
    const bool is_long = bytes[0] == has_length;
    take(bytes[1], is_long ? part_of(bytes, 4, length) : bytes.substr(2, 2));
    bytes.remove_prefix(is_long ? 4 + length : 4);
  }
}

std::string demangled(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain ? plain.get() : name;
}

void count_spills(std::string_view attributes, KernelCode& kernel) {
  std::uint32_t spills = 0;
  bool would_annotate = false;
  each_attribute(attributes, [&](std::uint8_t attribute, std::string_view value) {
    if (attribute == cuda_version) would_annotate = read_at<std::uint32_t>(value, 0) >= annotating_version;
    // Each is a kind and an instruction's offset.
    for (std::size_t at = 0; attribute == annotations && at + 8 <= value.size(); at += 8) {
      spills += read_at<std::uint32_t>(value, at) == spill_annotation ? 1 : 0;
    }
  });
  if (spills > 0 || would_annotate || kernel.stack_bytes == 0) kernel.spill_instructions = spills;
}

}  // namespace

Target target_of_cubin(const Elf& cubin) {
  constexpr int newer_layout = 8;
  constexpr std::uint32_t older_accelerator_flag = 0x800;
  constexpr std::uint32_t newer_accelerator_flag = 0x8;
  const std::uint32_t flags = cubin.header().e_flags;
  const bool is_newer = cubin.header().e_ident[EI_ABIVERSION] >= newer_layout;
  bool is_specific = (flags & (is_newer ? newer_accelerator_flag : older_accelerator_flag)) != 0;
  for (const Elf::Section& section : cubin.sections()) {
    if (section.name != ".nv.compat") continue;
    each_attribute(cubin.content(section), [&](std::uint8_t attribute, std::string_view value) {
      if (attribute == accelerator_target) is_specific = read_at<std::uint8_t>(value, 0) != 0;
    });
  }
  return {.architecture = static_cast<int>((is_newer ? flags >> 8 : flags) & 0xFF),
          .scope = is_specific ? Target::Scope::specific : Target::Scope::general};
}

std::vector<KernelCode> kernels_of(const Elf& cubin, const Target& target) {
  std::map<std::string_view, const Elf::Section*> sections;
  for (const Elf::Section& section : cubin.sections()) sections[section.name] = &section;
  const auto find = [&](const std::string& name) { return sections.contains(name) ? sections.at(name) : nullptr; };
  const auto content = [&](const std::string& name) {
    return sections.contains(name) ? cubin.content(*find(name)) : "";
  };

  // By attribute and symbol.
  std::map<std::pair<std::uint8_t, std::uint32_t>, std::uint32_t> numbers;
  each_attribute(content(".nv.info"), [&](std::uint8_t attribute, std::string_view value) {
    if (value.size() == 8) numbers[{attribute, read_at<std::uint32_t>(value, 0)}] = read_at<std::uint32_t>(value, 4);
  });

  std::vector<KernelCode> kernels;
  const std::string_view symbols = content(".symtab");
  for (std::uint32_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = read_at<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym));
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & is_kernel) == 0 || symbol.st_shndx == SHN_UNDEF)
      continue;
    const auto number = [&](std::uint8_t attribute) -> std::optional<std::uint32_t> {
      const auto found = numbers.find({attribute, index});
      // All bits are set where recursion hides the stack's size.
      return found == numbers.end() || found->second == UINT32_MAX ? std::nullopt : std::optional(found->second);
    };
    const std::string name(cubin.text_at(find(".symtab")->header.sh_link, symbol.st_name));
    KernelCode& kernel = kernels.emplace_back(KernelCode{demangled(name), target, number(register_count)});
    kernel.stack_bytes = std::max(number(least_stack_size), number(frame_size));
    if (const Elf::Section* shared = find(".nv.shared." + name)) kernel.shared_bytes = shared->header.sh_size;
    count_spills(content(".nv.info." + name), kernel);
  }
  return kernels;
}

}  // namespace exastep::profile::binary
