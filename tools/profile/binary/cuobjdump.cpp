#include "tools/profile/binary/cuobjdump.hpp"

#include <csignal>
#include <fstream>
#include <map>
#include <utility>

#include "base/process.hpp"
#include "tools/profile/shown.hpp"
#include "tools/profile/strings.hpp"
#include "tools/profile/temporary_folder.hpp"

namespace exastep::profile::binary {
namespace {

/// From the end of `key` to the next blank, comma or bracket. Empty if the line lacks the key.
std::string word_after(std::string_view line, std::string_view key) {
  if (!contains(line, key)) return "";
  line.remove_prefix(line.find(key) + key.size());
  return std::string(line.substr(0, line.find_first_of(" \t,(")));
}

/// Decimal or hexadecimal. Nothing for UNKNOWN, as a stack is where there is recursion.
std::optional<std::uint32_t> number_after(std::string_view line, std::string_view key) {
  const std::string word = word_after(line, key);
  return word.find_first_of("0123456789") == 0 ? std::optional(std::strtoul(word.c_str(), nullptr, 0)) : std::nullopt;
}

/// An image's lines come in this order: its header, its ELF sections, its resource usage, and its symbols or its PTX.
class Listing {
 public:
  std::vector<Image> images;

  void take(std::string_view line) {
    if (line.starts_with("member ")) {
      starts_member_ = true;
    } else if (line.starts_with("Fatbin ") || (images.empty() && !line.empty())) {  // A lone cubin has no header.
      images.push_back({{}, {}, std::exchange(starts_member_, false)});
      if (line.starts_with("Fatbin ") && !contains(line, " elf ")) {
        images.back().target.form = contains(line, " ptx ") ? Target::Form::ptx : Target::Form::lto;
      }
      functions_.clear();
      function_ = nullptr;
    }
    if (images.empty()) return;
    Target& target = images.back().target;
    if (target.architecture == 0) {
      const Target named = parse_target(word_after(line, line.starts_with("arch") ? "= " : " sm=")).value_or(Target());
      target = {target.form, named.architecture, named.scope};
    }
    if (target.form == Target::Form::sass) {
      take_sass(line);
    } else if (contains(line, ".entry ") && !contains(line, "//")) {
      add_kernel(word_after(line, ".entry "));
    }
  }

 private:
  struct Function {
    KernelCode code;
    std::uint32_t spills = 0;
    bool marks_spills = false;
    bool in_version = false;  ///< The next value is that of EIATTR_CUDA_API_VERSION.
  };

  void take_sass(std::string_view line) {
    if (line.starts_with("STT_FUNC") && contains(line, " STO_ENTRY ") && !contains(line, " U ")) {
      add_kernel(std::string(line.substr(line.rfind(' ') + 1)));
    } else if (line.starts_with(".nv.info.")) {
      function_ = &functions_[word_after(line, ".nv.info.")];
    } else if (line.starts_with(" Function ")) {
      function_ = &functions_[word_after(line.substr(0, line.rfind(':')), " Function ")];
    } else if (line.starts_with("\tValue:\tfunction: ") && contains(line, "frame size: ")) {
      // Until the code is linked, its resource usage shows no stack.
      functions_[word_after(line, "function: ")].code.stack_bytes = number_after(line, "frame size: ");
    } else if (function_ != nullptr && line.starts_with("  REG:")) {
      function_->code.registers = number_after(line, "REG:");
      function_->code.shared_bytes = number_after(line, "SHARED:").value_or(0);
      function_->code.stack_bytes = std::max(function_->code.stack_bytes, number_after(line, "STACK:"));
    } else if (function_ != nullptr && line.starts_with('\t')) {
      constexpr std::uint32_t first_to_mark = 126;  // CUDA 12.6 marks spills, and 12.4 does not.
      if (line.starts_with("\tAttribute:")) function_->in_version = line.ends_with("EIATTR_CUDA_API_VERSION");
      if (function_->in_version && number_after(line, "Value:\t") >= first_to_mark) function_->marks_spills = true;
      if (contains(line, "SpillRefill")) ++function_->spills;
    }
  }

  void add_kernel(const std::string& symbol) {
    const Function& function = functions_[symbol];
    KernelCode& kernel = images.back().kernels.emplace_back(function.code);
    kernel.name = demangled(symbol);
    kernel.target = images.back().target;
    const bool is_known = function.spills > 0 || function.marks_spills || kernel.stack_bytes == 0;
    if (is_known) kernel.spill_instructions = function.spills;
  }

  std::map<std::string, Function> functions_;  ///< Of the last image, by symbol.
  Function* function_ = nullptr;
  bool starts_member_ = false;
};

}  // namespace

std::vector<Image> dump_images(const std::filesystem::path& file, const std::vector<std::string>& options) {
  if (!is_installed("cuobjdump")) {
    throw RunError(
        "cuobjdump is not in PATH; add the CUDA toolkit's bin folder, or install it (conda-forge: cuda-cuobjdump)");
  }
  const TemporaryFolder scratch(std::filesystem::temp_directory_path() / "cuobjdump");
  Program program{.words = {"cuobjdump", "-res-usage", "-symbols"},
                  .output = scratch.path() / "listing",
                  .errors = scratch.path() / "errors"};
  program.words.insert(program.words.end(), options.begin(), options.end());
  program.words.push_back(std::filesystem::absolute(file));  // It starts with a slash, and so is never an option.
  const Ending ending = run_to_end(program);
  if (ending.signal == SIGINT || ending.signal == SIGTERM) throw PassedStatus{ending.status};
  if (ending.status != 0) {
    std::string reason;
    std::ifstream errors(*program.errors);
    for (std::string line; std::getline(errors, line);) reason = ": " + shown(line, 300);
    if (contains(reason, "does not contain device code")) return {};
    throw InputError("cuobjdump " + ending.text() + reason);
  }
  Listing listing;
  std::ifstream lines(*program.output);
  for (std::string line; std::getline(lines, line);) listing.take(line);
  return listing.images;
}

}  // namespace exastep::profile::binary
