#include "base/file_text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

std::string read_at_most(const std::filesystem::path& path, std::uintmax_t most_bytes, const std::string& if_more) {
  const auto unreadable = [&] {
    return InputError(fmt::format("{}: cannot read it: {}; check the path", path.string(), errno_text(errno)));
  };
  const auto check_size = [&](std::uintmax_t size) {
    if (size > most_bytes) throw InputError(fmt::format("{}: {}", path.string(), if_more));
  };
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable();

  std::string bytes;
  std::error_code is_pipe;
  if (const std::uintmax_t size = std::filesystem::file_size(path, is_pipe); !is_pipe) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 65536> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return bytes;
}

}  // namespace

std::string read_bytes(const std::filesystem::path& path) {
  return read_at_most(path, 1'000'000'000, "is larger than the limit of 1 GB; split it, or remove its debug lines");
}

std::string read_text(const std::filesystem::path& path, const char* if_too_long) {
  return read_at_most(path, 4'000'000, fmt::format("the file is longer than 4 MB; {}", if_too_long));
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

std::optional<std::string> from_utf16(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return std::nullopt;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  // It stops at a damaged character, and the text then reads like any other that was cut off.
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return text;
}

bool is_packed(std::string_view bytes) {
  constexpr std::array marks{"\x1F\x8B", "\3757zXZ", "BZh", "PK\x03\x04", "\x28\xB5\x2F\xFD"};
  return std::any_of(marks.begin(), marks.end(), [&](const char* mark) { return bytes.starts_with(mark); });
}

}  // namespace exastep
