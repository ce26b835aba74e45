#include "tools/profile/binary/inventory.hpp"

#include <ar.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/handle.hpp"
#include "base/text.hpp"
#include "tools/profile/binary/fatbin.hpp"

namespace exastep::profile::binary {
namespace {

/// Libraries run to gigabytes, and most of that is never read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path) {
    const Handle<int, close> file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (file.get() < 0 || fstat(file.get(), &status) != 0) refuse(path, errno_text(errno));
    if (!S_ISREG(status.st_mode) || status.st_size == 0) refuse(path, "it is empty, or not a plain file");
    size_ = status.st_size;
    start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start_ == MAP_FAILED) refuse(path, errno_text(errno));
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(start_, size_); }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  [[noreturn]] static void refuse(const std::filesystem::path& path, const std::string& cause) {
    throw InputError(
        fmt::format("{}: cannot read it: {}; name a program or a library by its path", path.string(), cause));
  }

  void* start_ = nullptr;
  std::size_t size_ = 0;
};

using Modules = std::vector<std::vector<Image>>;

void find_in_elf(std::string_view bytes, Modules& modules) {
  const Elf elf(bytes);
  if (elf.header().e_machine == EM_CUDA) {
    modules.push_back({{target_of_cubin(elf), bytes}});
    return;
  }
  // Code from -rdc=true stays in the second section after linking, where the driver never looks.
  for (const std::string_view name : {".nv_fatbin", "__nv_relfatbin"}) {
    const auto section = std::ranges::find(elf.sections(), name, &Elf::Section::name);
    if (section == elf.sections().end()) continue;
    const Modules found = read_fatbins(elf.content(*section));
    modules.insert(modules.end(), found.begin(), found.end());
    return;
  }
}

void find_in_archive(std::string_view bytes, Modules& modules) {
  for (std::uint64_t at = SARMAG; at < bytes.size();) {
    const auto header = read_at<ar_hdr>(bytes, at);
    std::uint64_t size = 0;
    std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), size);
    const std::string_view member = part_of(bytes, at + sizeof header, size);
    if (is_elf(member)) find_in_elf(member, modules);
    at += sizeof header + size + size % 2;
  }
}

std::optional<Target> target_of_ptx(std::string_view text) {
  constexpr std::string_view directive = "\n.target ";
  const std::size_t start = text.substr(0, 65536).find(directive);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + directive.size());
  std::optional<Target> target = parse_target(text.substr(0, text.find_first_of(", \r\n")));
  if (target) target->form = Target::Form::ptx;
  return target;
}

Modules find_modules(std::string_view bytes) {
  Modules modules;
  if (is_elf(bytes)) {
    find_in_elf(bytes, modules);
  } else if (bytes.starts_with(ARMAG)) {
    find_in_archive(bytes, modules);
  } else if (is_fatbin(bytes)) {
    modules = read_fatbins(bytes);
  } else if (const auto target = target_of_ptx(bytes)) {
    modules.push_back({{*target, bytes}});
  } else {
    throw Damaged("it is not ELF, an archive, a fat binary or PTX");
  }
  std::erase_if(modules, [](const std::vector<Image>& images) { return images.empty(); });
  return modules;
}

/// The driver takes the newest SASS that suits the GPU.
std::optional<Target> sass_for(const std::set<Target>& targets, int gpu) {
  std::optional<Target> best;
  for (const Target& target : targets) {
    if (target.form == Target::Form::sass && target.suits(gpu)) best = target;
  }
  return best;
}

void add_module(const std::vector<Image>& images, std::optional<int> gpu, Inventory& inventory) {
  std::set<Target> targets;
  for (const Image& image : images) targets.insert(image.target);
  const std::optional<Target> chosen = gpu ? sass_for(targets, *gpu) : std::nullopt;
  bool is_empty = std::ranges::all_of(targets, [](const Target& each) { return each.form == Target::Form::sass; });
  for (const Image& image : images) {
    if (image.target.form != Target::Form::sass) continue;
    const bool is_listed = !gpu || image.target == chosen;
    if (!is_listed && !is_empty) continue;
    try {
      const std::string bytes = unpack(image);
      const std::vector<KernelCode> kernels = kernels_of(Elf(bytes), image.target);
      is_empty = is_empty && kernels.empty();
      if (is_listed) inventory.kernels.insert(inventory.kernels.end(), kernels.begin(), kernels.end());
    } catch (const Damaged& damage) {
      is_empty = false;
      if (!inventory.warnings.empty()) continue;
      inventory.warnings.push_back(fmt::format("some kernels are not listed, as code for {} cannot be read: {}",
                                               image.target.name(), damage.what()));
    }
  }
  // nvcc links a module without kernels or PTX into every program. No launch needs it.
  if (!is_empty) inventory.modules.push_back(std::move(targets));
}

}  // namespace

const char* Compatibility::verdict() const {
  if (missing > 0) return native + by_jit > 0 ? "partly" : "not at all";
  return by_jit > 0 ? "by JIT" : "natively";
}

std::set<Target> Inventory::targets() const {
  std::set<Target> all;
  for (const std::set<Target>& each : modules) all.insert(each.begin(), each.end());
  return all;
}

Compatibility Inventory::fit(int gpu) const {
  Compatibility fit;
  for (const std::set<Target>& each : modules) {
    if (sass_for(each, gpu)) {
      ++fit.native;
    } else {
      ++(std::ranges::any_of(each, [&](const Target& target) { return target.suits(gpu); }) ? fit.by_jit : fit.missing);
    }
  }
  return fit;
}

Inventory read_inventory(const std::filesystem::path& path, std::optional<int> gpu) {
  const MappedFile file(path);
  Inventory inventory;
  try {
    for (const std::vector<Image>& images : find_modules(file.bytes())) add_module(images, gpu, inventory);
  } catch (const Damaged& damage) {
    throw InputError(
        fmt::format("{}: {}; name a whole program, library, object file or cubin", path.string(), damage.what()));
  }
  if (inventory.modules.empty()) {
    throw InputError(
        fmt::format("{}: holds no GPU kernels; they may be in a library that it loads (see ldd), or be "
                    "compiled when it runs",
                    path.string()));
  }
  return inventory;
}

}  // namespace exastep::profile::binary
