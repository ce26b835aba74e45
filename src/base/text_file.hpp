#pragma once

#include <filesystem>
#include <string>

namespace exastep {

/// A file that people write by hand, of up to 4 MB. `if_too_long` is the remedy. Throws InputError.
std::string read_text(const std::filesystem::path& path, const char* if_too_long);

/// Every line ends in LF or CR LF, and there is no byte-order mark. Throws InputError for UTF-16.
std::string with_line_feeds(std::string text, const std::string& file);

}  // namespace exastep
