#include "app/problem/toml_entry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "app/problem/expression.hpp"
#include "base/file_text.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

/// Also bounds how deeply dotted keys nest, which the parser does not.
constexpr std::size_t max_line_length = 10'000;

std::string canonical(std::string_view word) {
  std::string key = lower_case(word);
  key.erase(0, key.find_first_not_of(' '));
  key.erase(key.find_last_not_of(' ') + 1);
  std::replace_if(
      key.begin(), key.end(), [](char letter) { return letter == '-' || letter == ' '; }, '_');
  return key;
}

}  // namespace

Entry::Entry(const toml::node& node, std::string file, std::string key, Parameters* parameters)
    : node_(&node), file_(std::move(file)), key_(std::move(key)), parameters_(parameters) {}

Place Entry::place() const {
  if (key_.empty()) return {file_};
  const auto line = node_->source().begin.line;  // 0 if the tables came from no file.
  return {line == 0 ? fmt::format("{}: {}", file_, key_) : fmt::format("{}:{}: {}", file_, line, key_)};
}

double Entry::number() const {
  double value = 0;
  if (const auto* whole = node_->as_integer()) {
    value = static_cast<double>(whole->get());
  } else if (const auto* real = node_->as_floating_point()) {
    value = real->get();
  } else if (node_->is_string()) {
    value = constant_expression(text(), place(), parameters_);
  } else {
    refuse("this is not a number; write one, such as 1.5");
  }
  if (!std::isfinite(value))
    refuse(fmt::format("this is {}; give a finite number", std::isnan(value) ? "NaN" : "infinite"));
  return value;
}

double Entry::positive_number() const {
  const double value = number();
  if (value <= 0) refuse(fmt::format("{} is not positive; give a number above 0", value));
  return value;
}

Index Entry::count(Index least) const {
  constexpr double most = 1e18;
  const double value = number();
  if (value != std::floor(value) || value < static_cast<double>(least) || value > most) {
    refuse(fmt::format("{} is out of range; give a whole number from {} to {:g}", value, least, most));
  }
  return static_cast<Index>(value);
}

std::string Entry::text() const {
  if (!node_->is_string()) refuse("this is not text; put it in quotes");
  return node_->as_string()->get();
}

std::string Entry::choice(const std::vector<std::string>& choices) const {
  if (!node_->is_string()) refuse(fmt::format("this must be \"{}\"", fmt::join(choices, "\" or \"")));
  std::string word = canonical(text());
  if (std::find(choices.begin(), choices.end(), word) == choices.end()) {
    refuse(fmt::format("'{}' is unknown; {}", text(), suggestion(word, choices)));
  }
  return word;
}

std::vector<Entry> Entry::items() const {
  if (!node_->is_array()) refuse("this is not a list; write one, such as [1, 2]");
  std::vector<Entry> items;
  for (const toml::node& item : *node_->as_array()) items.emplace_back(item, file_, key_, parameters_);
  return items;
}

std::vector<std::pair<std::string, Entry>> Entry::members() const {
  if (!node_->is_table()) refuse(fmt::format("this is not a table; put its keys under a line [{}]", key_));
  std::vector<std::pair<std::string, Entry>> members;
  for (const auto& [name, node] : *node_->as_table()) {
    members.emplace_back(
        name.str(), Entry(node, file_, fmt::format("{}{}{}", key_, key_.empty() ? "" : ".", name.str()), parameters_));
  }
  return members;
}

Section Entry::table(const std::vector<std::string>& known) const { return {*this, known}; }

Section::Section(Entry self, const std::vector<std::string>& known) : self_(std::move(self)) {
  for (const auto& [name, entry] : self_.members()) {
    const std::string key = canonical(name);
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      entry.refuse(fmt::format("unknown key; {}", suggestion(key, known)));
    }
    const auto [first, is_new] = entries_.emplace(key, entry);
    if (is_new) continue;
    const auto line = first->second.node().source().begin.line;
    entry.refuse(fmt::format("{} gives this too, spelled another way; keep one",
                             line == 0 ? "another key" : fmt::format("line {}", line)));
  }
}

std::optional<Entry> Section::find(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Entry Section::require(const std::string& key, const std::string& example) const {
  const std::optional<Entry> entry = find(key);
  if (!entry) self_.refuse(fmt::format("'{}' is missing; add {}", key, example));
  return *entry;
}

toml::table parse_toml(std::string text, const std::string& file) {
  text = with_line_feeds(std::move(text), file);
  std::istringstream lines(text);
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.size() <= max_line_length) continue;
    Place{fmt::format("{}:{}", file, number)}.refuse(
        fmt::format("the line is longer than {} characters; split it", max_line_length));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    Place{fmt::format("{}:{}:{}", file, error.source().begin.line, error.source().begin.column)}.refuse(
        fmt::format("{}; write valid TOML in UTF-8, with text and expressions in quotes", error.description()));
  }
}

}  // namespace exastep
