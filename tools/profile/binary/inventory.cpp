#include "tools/profile/binary/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep::profile::binary {
namespace {

/// The first 64 KiB.
std::string head_of(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(
        fmt::format("{}: cannot read it: {}; name a program or a library by its path", path.string(), cause));
  };
  std::error_code failure;
  const bool is_plain = std::filesystem::is_regular_file(path, failure) && !std::filesystem::is_empty(path, failure);
  if (!is_plain || failure) refuse(failure ? failure.message() : "it is empty, or not a plain file");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(errno_text(errno));
  std::string head(1 << 16, '\0');
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  return head;
}

/// cuobjdump reads no PTX by itself.
std::optional<Target> target_of_ptx(std::string_view text) {
  constexpr std::string_view directive = "\n.target ";
  const std::size_t start = text.find(directive);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + directive.size());
  std::optional<Target> target = parse_target(text.substr(0, text.find_first_of(", \r\n")));
  if (target) target->form = Target::Form::ptx;
  return target;
}

std::vector<Image> images_in(const std::filesystem::path& path, std::string_view head) {
  if (head.starts_with("\177ELF") || head.starts_with("!<arch>") || head.starts_with("\x50\xED\x55\xBA")) {
    const std::vector<Image> images = dump_images(path, {"-ptx"});
    // Only the ELF header of a lone cubin names its target.
    return images.size() == 1 && images[0].target.architecture == 0 ? dump_images(path, {"-elf"}) : images;
  }
  if (const auto target = target_of_ptx(head)) return {{*target, {}}};
  throw InputError("it is not ELF, an archive, a fat binary or PTX");
}

/// cuobjdump does not print where a module ends. Its images follow one another, differ in their targets, and have
/// kernels in common or none at all.
std::vector<std::vector<Image*>> modules_of(std::vector<Image>& images) {
  std::vector<std::vector<Image*>> modules;
  std::set<Target> targets;
  std::set<std::string_view> names;
  for (Image& image : images) {
    const auto is_known = [&](const KernelCode& kernel) { return names.contains(kernel.name); };
    const bool is_alike = image.target.form == Target::Form::lto ||
                          (names.empty() ? image.kernels.empty() : std::ranges::any_of(image.kernels, is_known));
    if (modules.empty() || image.starts_member || targets.contains(image.target) || !is_alike) {
      modules.emplace_back();
      targets.clear();
      names.clear();
    }
    modules.back().push_back(&image);
    targets.insert(image.target);
    for (const KernelCode& kernel : image.kernels) names.insert(kernel.name);
  }
  return modules;
}

/// Reads the images for these architectures again, with their spills.
void count_spills(const std::filesystem::path& path, const std::set<int>& architectures, std::vector<Image>& images) {
  constexpr int oldest_by_name = 75;  // cuobjdump 13 takes no older one for -arch.
  const auto replace = [&](const std::vector<std::string>& options) {
    std::map<Target, std::deque<Image>> found;
    for (Image& image : dump_images(path, options)) found[image.target].push_back(std::move(image));
    for (Image& image : images) {
      std::deque<Image>& again = found[image.target];
      if (again.empty()) continue;
      image.kernels = std::move(again.front().kernels);
      again.pop_front();
    }
  };
  if (!architectures.empty() && *architectures.begin() < oldest_by_name) {
    replace({"-elf"});
    return;
  }
  for (const int architecture : architectures) replace({"-elf", "-arch", fmt::format("sm_{}", architecture)});
}

/// The driver takes the newest SASS that suits the GPU.
std::optional<Target> sass_for(const std::set<Target>& targets, int gpu) {
  std::optional<Target> best;
  for (const Target& target : targets) {
    if (target.form == Target::Form::sass && target.suits(gpu)) best = target;
  }
  return best;
}

Inventory inventory_of(const std::filesystem::path& path, std::string_view head, std::optional<int> gpu) {
  Inventory inventory;
  std::vector<Image> images = images_in(path, head);
  std::vector<const Image*> listed;
  std::set<int> architectures;
  for (const std::vector<Image*>& module : modules_of(images)) {
    // nvcc links a module without kernels or PTX into every program. No launch needs it.
    const auto is_empty = [](const Image* image) {
      return image->target.form == Target::Form::sass && image->kernels.empty();
    };
    if (std::ranges::all_of(module, is_empty)) continue;
    std::set<Target>& targets = inventory.modules.emplace_back();
    for (const Image* image : module) targets.insert(image->target);
    for (const Image* image : module) {
      if (gpu ? image->target != sass_for(targets, *gpu) : image->target.form != Target::Form::sass) continue;
      listed.push_back(image);
      architectures.insert(image->target.architecture);
    }
  }
  try {
    count_spills(path, architectures, images);
  } catch (const InputError& failure) {
    inventory.warnings.push_back(fmt::format("some kernels' spills are not counted: {}", failure.what()));
  }
  for (const Image* image : listed) std::ranges::copy(image->kernels, std::back_inserter(inventory.kernels));
  return inventory;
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
  const std::string head = head_of(path);
  Inventory inventory;
  try {
    inventory = inventory_of(path, head, gpu);
  } catch (const InputError& damage) {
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
