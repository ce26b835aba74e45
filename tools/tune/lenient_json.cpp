#include "tools/tune/lenient_json.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/file_text.hpp"

namespace exastep::tune {
namespace {

constexpr int deepest_nesting = 64;

/// Lines above it, such as a job's output, become blank, so that messages count lines as an editor does.
void blank_up_to_brace(std::string& text, const std::string& file) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t line = 0; line < text.size(); line = std::min(text.find_first_of("\r\n", line), text.size()) + 1) {
    const std::size_t first = text.find_first_not_of(" \t", line);
    if (first == std::string::npos || text[first] != '{') continue;
    std::replace_if(
        text.begin(), text.begin() + first, [](char letter) { return letter != '\n'; }, ' ');
    return;
  }
  throw InputError(file + ": no JSON object was found; name a JSON file");
}

}  // namespace

std::string plain_json(std::string text, const std::string& file) {
  if (auto converted = from_utf16(text)) text = std::move(*converted);
  if (is_packed(text)) throw InputError(file + ": it is compressed; unpack it first");
  blank_up_to_brace(text, file);
  std::string plain;
  plain.reserve(text.size());
  int depth = 0;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t length = 1;
    if (rest[0] == '"') {
      while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
      length = std::min(length + 1, rest.size());
    } else if (rest[0] == 'N' || rest[0] == 'I') {
      for (const std::string_view word : {"NaN", "Infinity"}) length = rest.starts_with(word) ? word.size() : length;
    }
    depth += static_cast<int>(rest[0] == '{' || rest[0] == '[') - static_cast<int>(rest[0] == '}' || rest[0] == ']');
    if (depth > deepest_nesting)
      throw InputError(fmt::format("{}: it is nested deeper than {} levels", file, deepest_nesting));
    if (rest[0] == '"' || length == 1) {
      plain += rest.substr(0, length);
    } else {
      if (plain.ends_with('-')) plain.pop_back();
      plain += "null";
    }
    rest.remove_prefix(length);
  }
  return plain;
}

void refuse_json(const Json::exception& failure, const std::string& file) {
  const std::string_view said = failure.what();
  throw InputError(fmt::format("{}: {}; mend the JSON there", file, said.substr(said.find("] ") + 2, 200)));
}

Json parse_json(const std::string& text, const std::string& file) {
  try {
    return Json::parse(text, nullptr, true, true);
  } catch (const Json::exception& failure) {
    refuse_json(failure, file);
  }
}

}  // namespace exastep::tune
