#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace exastep::logs {

/// The bytes of a file or a pipe. Throws InputError if they cannot be read, or are too many.
std::string read_bytes(const std::filesystem::path& path);

/// The bytes as UTF-8, if their mark says that they are UTF-16, as PowerShell's redirection writes it.
std::optional<std::string> from_utf16(std::string_view bytes);

/// Whether they start as gzip, xz, bzip2, zip or zstd do.
bool is_packed(std::string_view bytes);

}  // namespace exastep::logs
