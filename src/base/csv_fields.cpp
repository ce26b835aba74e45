#include "base/csv_fields.hpp"

#include <algorithm>
#include <array>

namespace exastep {

std::vector<std::string> csv_fields(std::string_view line, char separator) {
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    std::string& field = fields.back();
    if (quoted && line.substr(at).starts_with("\"\"")) {
      field += line[at++];
    } else if (letter == '"' && (quoted || field.empty())) {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      fields.emplace_back();
    } else {
      field += letter;
    }
  }
  return fields;
}

char csv_separator(std::string_view header_line) {
  constexpr std::string_view separators = ",;\t";
  std::array<std::size_t, separators.size()> counts{};
  bool quoted = false;
  for (const char letter : header_line) {
    if (letter == '"') quoted = !quoted;
    const std::size_t which = separators.find(letter);
    if (!quoted && which != std::string_view::npos) ++counts.at(which);
  }
  return separators[static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin())];
}

}  // namespace exastep
