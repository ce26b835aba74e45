#include "base/text_file.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep {

std::string read_text(const std::filesystem::path& path, const char* if_too_long) {
  constexpr std::streamsize most_bytes = 4'000'000;
  std::ifstream file(path, std::ios::binary);
  std::string text(most_bytes + 1, '\0');
  if (file) file.read(text.data(), most_bytes + 1);
  if (file.gcount() > most_bytes) {
    throw InputError(fmt::format("{}: the file is longer than 4 MB; {}", path.string(), if_too_long));
  }
  if (!file.eof())
    throw InputError(fmt::format("{}: cannot read it: {}; check the path", path.string(), errno_text(errno)));
  text.resize(file.gcount());
  text.shrink_to_fit();
  return text;
}

std::string with_line_feeds(std::string text, const std::string& file) {
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not UTF-8 text; save it as UTF-8, not UTF-16", file));
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  // Some editors end lines with CR alone.
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string::npos; ++at) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

}  // namespace exastep
