#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace exastep {

/// The bytes of a file or a pipe. Throws InputError if they cannot be read, or are too many.
std::string read_bytes(const std::filesystem::path& path);

/// A file that people write by hand, of up to 4 MB. `if_too_long` is the remedy. Throws InputError.
std::string read_text(const std::filesystem::path& path, const char* if_too_long);

/// Every line ends in LF or CR LF, and there is no byte-order mark. Throws InputError for UTF-16.
std::string with_line_feeds(std::string text, const std::string& file);

/// The bytes as UTF-8, if their mark says that they are UTF-16, as PowerShell's redirection writes it.
std::optional<std::string> from_utf16(std::string_view bytes);

/// Whether the bytes start as gzip, xz, bzip2, zip or zstd do.
bool is_packed(std::string_view bytes);

}  // namespace exastep
