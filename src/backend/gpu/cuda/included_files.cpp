#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <sstream>

#include "backend/gpu/cuda/compiler.hpp"
#include "base/error.hpp"
#include "base/handle.hpp"
#include "base/text.hpp"

namespace exastep::gpu {
namespace {

int close_file(int descriptor) { return close(descriptor); }

int restore_output(int original) {
  dup2(original, STDOUT_FILENO);
  return close(original);
}

/// While it lives, the standard output goes to memory.
class CapturedOutput {
 public:
  CapturedOutput() : original_(checked(dup(STDOUT_FILENO))), memory_(checked(memfd_create("stdout", MFD_CLOEXEC))) {
    static_cast<void>(std::fflush(stdout));
    checked(dup2(memory_.get(), STDOUT_FILENO));
  }

  [[nodiscard]] std::string text() const {
    static_cast<void>(std::fflush(stdout));
    std::string bytes(checked(lseek(memory_.get(), 0, SEEK_END)), '\0');
    bytes.resize(checked(pread(memory_.get(), bytes.data(), bytes.size(), 0)));
    return bytes;
  }

 private:
  template <class Number>
  static Number checked(Number result) {
    if (result < 0) throw RunError(fmt::format("cannot read NVRTC's list of headers: {}", errno_text(errno)));
    return result;
  }

  Handle<int, restore_output> original_;
  Handle<int, close_file> memory_;
};

}  // namespace

std::optional<std::vector<std::string>> included_files(Compilation compilation) {
  // NVRTC documents no such list. With this option its front end (seen in 11.8 to 13.0) only preprocesses, and prints
  // "OBJECT.o: FILE" for the source and then for each file that it has read. The compilation counts as failed.
  compilation.options.emplace_back("-Xcudafe=--dependencies");
  compilation.kernels.clear();
  const CapturedOutput output;
  static_cast<void>(compile(compilation));
  std::istringstream lines(output.text());
  std::string line;
  if (!std::getline(lines, line) || !line.ends_with(": " + compilation.name)) return std::nullopt;
  const std::size_t lead = line.size() - compilation.name.size();
  std::vector<std::string> files;
  while (std::getline(lines, line)) {
    std::string name = line.substr(std::min(lead, line.size()));
    std::error_code built_in;
    if (!compilation.headers.contains(name) && std::filesystem::is_regular_file(name, built_in))
      files.push_back(std::move(name));
  }
  return files;
}

}  // namespace exastep::gpu
