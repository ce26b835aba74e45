#include "tools/tune/kernel/kernel_inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "mpi/digest.hpp"

namespace exastep::tune {
namespace fs = std::filesystem;
namespace {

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

std::string digest_of_bytes(std::string_view bytes) {
  Digest digest;
  digest.add(bytes);
  return digest.total();
}

std::string digest_of_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string chain;
  for (std::vector<char> piece(1 << 20); file.read(piece.data(), std::ssize(piece)).gcount() > 0;) {
    chain += digest_of_bytes({piece.data(), static_cast<std::size_t>(file.gcount())});
  }
  return digest_of_bytes(chain);
}

std::string digest_of_inputs(const KernelSpec& kernel, const std::string& source) {
  std::string text = fmt::format("{}\n{}\n{}{}\nreference{}", source, fmt::join(kernel.options, " "),
                                 kernel.tolerance.value_or(-1), text_of(kernel.calls), text_of(kernel.reference_calls));
  for (const Argument& argument : kernel.arguments) {
    text += fmt::format("\n{} {} {} {} {} {} {}", argument.name, static_cast<int>(argument.role), argument.type,
                        argument.size, argument.is_symbol, text_of(argument.fill), text_of(argument.value));
    if (const auto& expected = argument.expected) {
      text += fmt::format(" {} {} {}", text_of(expected->values), static_cast<int>(expected->measure),
                          expected->tolerance.value_or(-1));
    }
  }
  return digest_of_bytes(text);
}

}  // namespace exastep::tune
