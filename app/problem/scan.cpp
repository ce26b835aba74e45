#include "app/problem/scan.hpp"

#include <fmt/format.h>

#include "app/io/kept_array.hpp"
#include "app/io/raw_array.hpp"
#include "app/problem/array_field.hpp"
#include "app/problem/grid_keys.hpp"
#include "app/problem/labels.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

/// Brackets and quotes are those of a dict or a table that was pasted whole.
constexpr std::string_view typed_blanks = " \t{}[]\"'";
constexpr std::string_view typed_separators = ",;\r\n";
constexpr std::string_view label_signs = "=:";

bool is_among(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

/// From "0=1,85=0". A blank parts two labels once the first has its value.
toml::table label_table(const std::string& text) {
  const auto refuse = [&](const std::string& cause) {
    Place{"labels"}.refuse(cause + "; give each label its conductivity, with a decimal point: 0=1,85=0.5,100-255=0");
  };
  toml::table table;
  std::string label;
  std::optional<std::string> value;
  const auto finish = [&] {
    label.erase(label.find_last_not_of(' ') + 1);
    if (label.empty() && !value) return;
    if (label.empty()) refuse(fmt::format("'{}' has no label", *value));
    if (!value || value->empty()) refuse(fmt::format("'{}' has no value", label));
    if (!table.insert(label, *value).second) refuse(fmt::format("the label {} is given twice", label));
    label.clear();
    value.reset();
  };
  for (const char letter : text) {
    const bool is_blank = is_among(letter, typed_blanks);
    if (is_among(letter, typed_separators) || (is_blank && value && !value->empty())) {
      finish();
    } else if (is_blank) {
      if (!value && !label.empty()) label += ' ';
    } else if (value) {
      *value += letter;
    } else if (is_among(letter, label_signs)) {
      value.emplace();
    } else {
      label += letter;
    }
  }
  finish();
  if (table.empty()) refuse("the list is empty");
  return table;
}

/// A [grid] table's, from "1,1,2.5" or "1x1x2.5".
void insert_spacing(const std::string& text, int dims, toml::table& grid) {
  toml::array lengths;
  std::string word;
  for (const char letter : lower_case(text) + ' ') {
    if (!is_among(letter, typed_blanks) && !is_among(letter, typed_separators) && !is_among(letter, "x()")) {
      word += letter;
    } else if (!word.empty()) {
      lengths.push_back(std::exchange(word, {}));
    }
  }
  const std::string only = lengths.size() == 1 ? lengths[0].ref<std::string>() : "";
  if (!only.empty()) lengths.resize(dims, only);
  only == "file" ? grid.insert("spacing", only) : grid.insert("spacing", lengths);
}

std::shared_ptr<const StoredArray> open_image(const ScanSource& source, InputFiles& inputs) {
  toml::table keys{{"file", source.file->string()}};
  for (const auto& [key, value] : source.keys) keys.insert(key, value);
  const Entry entry(keys, "image", "");
  const Shape shape(source.cells.rbegin(), source.cells.rend());
  const auto array =
      FieldArrays({}, {}, inputs).open(entry, shape.empty() ? std::vector<Shape>() : std::vector<Shape>{shape}).array;
  if (!array) entry.refuse("a raw file does not know its shape; add --cells NXxNYxNZ");
  if (!shape.empty() && array->shape() != shape)
    entry.refuse(fmt::format("the file has shape {}, with x last; leave --cells out", shape_text(array->shape())));
  // The system keeps what is read from a file that needs no decoding.
  return dynamic_cast<const RawArray*>(array.get()) != nullptr ? array : decoded_once(array);
}

}  // namespace

Scan open_scan(const ScanSource& source) {
  toml::table keys{{"array", 0}};
  if (source.labels) keys.insert("labels", label_table(*source.labels));
  Scan scan;
  Problem& problem = scan.problem;
  problem.place = {source.file ? source.file->string() : "image"};
  FieldArrays arrays({}, {source.file ? open_image(source, problem.inputs) : source.array}, problem.inputs);
  const Entry entry(keys, problem.place.text, "");
  const std::vector<FieldArray> image{arrays.open(entry, {})};
  problem.y_down = image[0].array->metadata().is_image;

  toml::table grid;
  if (source.spacing) insert_spacing(*source.spacing, static_cast<int>(image[0].array->shape().size()), grid);
  const toml::table document{{"grid", grid}};
  const Section root = Entry(document, problem.place.text, "").table({"grid"});
  read_grid_counts(root, image, problem);
  read_grid_extent(root, image, problem.grid);
  problem.conductivity = array_field(entry, problem.grid, arrays, std::nullopt, 1);

  if (!source.labels) {
    for (const double level : problem.conductivity.levels()) scan.labels.emplace_back(fmt::to_string(level), level);
    if (!scan.labels.empty()) scan.phases = problem.conductivity;
    return scan;
  }
  // The same labels with their numbers for values, since two phases may conduct alike.
  std::vector<std::string> typed;
  toml::table numbered;
  for (const auto& [label, value] : image[0].keys.find("labels")->members()) {
    if (value.number() < 0) value.refuse("a conductivity cannot be negative; give 0 for an insulator");
    numbered.insert(label, static_cast<double>(typed.size()));
    typed.push_back(label);
  }
  if (typed.size() > Field::most_materials) return scan;
  for (const auto& [first, place] : Labels(Entry(numbered, problem.place.text, "")).listed()) {
    std::string label = typed[static_cast<std::size_t>(place)];
    numbered.insert_or_assign(label, static_cast<double>(scan.labels.size()));
    const double conductivity = Entry(*keys["labels"][label].node(), problem.place.text, "").number();
    std::erase(label, ' ');
    scan.labels.emplace_back(label, conductivity);
  }
  const toml::table phases{{"array", 0}, {"labels", numbered}};
  scan.phases = array_field(Entry(phases, problem.place.text, ""), problem.grid, arrays, std::nullopt, 1);
  scan.lists_labels = true;
  return scan;
}

}  // namespace exastep
