// Splits the lines of a CSV file, also after a spreadsheet has saved it with another separator.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace exastep {

// The fields of one line, with quotes as in RFC 4180. A quote that is never closed runs to the end of the line.
std::vector<std::string> csv_fields(std::string_view line, char separator);

// Comma, semicolon or tab: whichever is most frequent outside quotes. Comma if there is none.
char csv_separator(std::string_view header_line);

}  // namespace exastep
