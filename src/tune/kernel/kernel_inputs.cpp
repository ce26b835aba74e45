#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "store/digest.hpp"
#include "tune/kernel/kernel_evaluator.hpp"

namespace exastep::tune {
namespace fs = std::filesystem;
namespace {

std::string digest_of(std::string_view bytes) {
  Digest digest;
  digest.add(bytes);
  return digest.total();
}

std::string digest_of_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string chain;
  for (std::vector<char> piece(1 << 20); file.read(piece.data(), std::ssize(piece)).gcount() > 0;) {
    chain += digest_of({piece.data(), static_cast<std::size_t>(file.gcount())});
  }
  return digest_of(chain);
}

std::vector<std::string> included_names(std::istream& text) {
  std::vector<std::string> names;
  for (std::string line; std::getline(text, line);) {
    const std::size_t start = line.find_first_of("\"<", line.find("include", line.find('#')));
    if (start != std::string::npos)
      names.push_back(line.substr(start + 1, line.find_first_of("\">", start + 1) - start - 1));
  }
  return names;
}

/// NVRTC does not tell which files it read, so this takes every one that an #include could mean.
std::string digest_of_headers(const KernelSpec& kernel, const std::string& source) {
  std::string digests;
  std::set<fs::path> seen;
  std::istringstream first(source);
  std::vector<std::pair<fs::path, std::vector<std::string>>> unread{
      {kernel.source.parent_path(), included_names(first)}};
  while (!unread.empty()) {
    const auto [own_folder, names] = unread.back();
    unread.pop_back();
    std::vector<fs::path> folders = kernel.folders();
    folders.push_back(own_folder);
    for (const std::string& name : names) {
      for (const fs::path& folder : folders) {
        std::error_code missing;
        const fs::path path = fs::canonical(folder / name, missing);
        if (missing || !fs::is_regular_file(path, missing) || !seen.insert(path).second) continue;
        digests += digest_of_file(path);
        std::ifstream file(path);
        unread.emplace_back(path.parent_path(), included_names(file));
      }
    }
  }
  return digests;
}

std::string text_of(const Fill& fill) {
  return fmt::format("{} {} {} {} {}", static_cast<int>(fill.kind), fill.low, fill.high, fill.seed,
                     digest_of_file(fill.file));
}

std::string text_of(const std::optional<Expression>& expression) { return expression ? expression->text() : ""; }

std::string text_of(const std::vector<KernelCall>& calls) {
  std::string text;
  for (const KernelCall& call : calls) {
    text += fmt::format("\n{}|{}|{}|{}", call.kernel, text_of(call.shared_bytes), text_of(call.condition),
                        fmt::join(call.arguments, " "));
    for (const Expression& extent : call.grid) text += "|grid " + extent.text();
    for (const Expression& extent : call.block) text += "|block " + extent.text();
  }
  return text;
}

}  // namespace

std::string digest_of_inputs(const KernelSpec& kernel, const std::string& source) {
  std::string text = fmt::format("{}\n{}\n{}\n{}{}\nreference{}", source, digest_of_headers(kernel, source),
                                 fmt::join(kernel.options, " "), kernel.tolerance.value_or(-1), text_of(kernel.calls),
                                 text_of(kernel.reference_calls));
  for (const Argument& argument : kernel.arguments) {
    text += fmt::format("\n{} {} {} {} {} {} {}", argument.name, static_cast<int>(argument.role), argument.type,
                        argument.size, argument.is_symbol, text_of(argument.fill), text_of(argument.value));
    if (const auto& expected = argument.expected) {
      text += fmt::format(" {} {} {}", text_of(expected->values), static_cast<int>(expected->measure),
                          expected->tolerance.value_or(-1));
    }
  }
  return digest_of(text);
}

}  // namespace exastep::tune
