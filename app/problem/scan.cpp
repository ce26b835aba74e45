#include "app/problem/scan.hpp"

#include <fmt/format.h>

#include "app/problem/array_field.hpp"
#include "app/problem/grid_keys.hpp"
#include "app/problem/labels.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

/// The words between the separators. Brackets and quotes, as a dict or a table pasted whole has them, count as blanks.
std::vector<std::string> listed_words(const std::string& text, const std::string& separators) {
  const std::string between = separators + " \t\r\n{}[]\"'";
  std::vector<std::string> words;
  for (std::size_t start = text.find_first_not_of(between); start != std::string::npos;) {
    const std::size_t end = text.find_first_of(between, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(between, end);
  }
  return words;
}

/// A label's text and its value's. Blanks around a sign join, and all others part two labels.
toml::table label_table(const std::string& text) {
  const auto refuse = [&](const std::string& cause) {
    Place{"labels"}.refuse(cause + "; give each label its conductivity, with a decimal point: 0=1,85=0.5,100-255=0");
  };
  std::vector<std::string> pairs;
  for (const std::string& word : listed_words(text, ",;")) {
    constexpr std::string_view signs = "=:-";
    const bool joins =
        !pairs.empty() && (signs.find(pairs.back().back()) != std::string_view::npos || word.front() == '=' ||
                           word.front() == ':' || pairs.back().find_first_of("=:") == std::string::npos);
    if (joins && pairs.back().find_first_of("=:") == std::string::npos && word.front() != '=' && word.front() != ':' &&
        word.front() != '-' && pairs.back().back() != '-')
      refuse(fmt::format("'{}' has no value", pairs.back()));
    joins ? pairs.back() += word : pairs.emplace_back(word);
  }
  if (pairs.empty()) refuse("the list is empty");
  toml::table table;
  for (const std::string& pair : pairs) {
    const std::size_t sign = pair.find_first_of("=:");
    if (sign == std::string::npos || sign + 1 == pair.size()) refuse(fmt::format("'{}' has no value", pair));
    if (!table.insert(pair.substr(0, sign), pair.substr(sign + 1)).second)
      refuse(fmt::format("the label {} is given twice", pair.substr(0, sign)));
  }
  return table;
}

toml::table grid_table_of(const ScanSource& source, std::size_t dims) {
  toml::table grid;
  toml::array cells;
  for (const Index count : source.cells) cells.push_back(count);
  if (!cells.empty()) grid.insert("cells", cells);
  if (!source.spacing) return grid;
  std::vector<std::string> words = listed_words(lower_case(*source.spacing), ",;x()");
  if (words == std::vector<std::string>{"file"}) {
    grid.insert("spacing", "file");
    return grid;
  }
  if (words.size() == 1) words.resize(dims, std::string(words[0]));
  toml::array lengths;
  for (const std::string& word : words) lengths.push_back(word);
  grid.insert("spacing", lengths);
  return grid;
}

}  // namespace

Scan open_scan(const ScanSource& source) {
  toml::table keys;
  for (const auto& [key, value] : source.keys) keys.insert(key, value);
  if (source.file) keys.insert("file", source.file->string());
  if (!source.file) keys.insert("array", 0);
  if (source.labels) keys.insert("labels", label_table(*source.labels));
  const Entry entry(keys, "image", "");

  Scan scan;
  Problem& problem = scan.problem;
  FieldArrays arrays({}, source.file ? LentArrays() : LentArrays{source.array}, problem.inputs);
  const FieldArray opened = arrays.open(entry, {});
  if (!opened.array && source.cells.empty()) entry.refuse("a raw file does not know its shape; add --cells NXxNYxNZ");
  std::vector<FieldArray> shaped;
  if (opened.array) shaped.push_back(opened);

  const std::size_t dims = source.cells.empty() ? opened.array->shape().size() : source.cells.size();
  const toml::table document{{"grid", grid_table_of(source, dims)}};
  const Section root = Entry(document, "image", "").table({"grid"});
  read_grid_counts(root, shaped, problem);
  read_grid_extent(root, shaped, problem.grid);
  problem.place = {source.file ? source.file->string() : "image"};
  problem.conductivity = array_field(entry, problem.grid, arrays, std::nullopt, 1);
  scan.image = arrays.open(entry, {}).array;
  problem.y_down = scan.image->metadata().is_image;
  return scan;
}

}  // namespace exastep
