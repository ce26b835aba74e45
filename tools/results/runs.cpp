#include "tools/results/runs.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/record/json.hpp"
#include "base/output_file.hpp"

namespace exastep {
namespace {

bool is_plain(const std::string& text) {
  return std::all_of(text.begin(), text.end(),
                     [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; });
}

/// Writes straight to text: a tree of millions of rows would take ten times the time and the memory.
class Writer {
 public:
  /// Starts with the keys of `head`. With a `file`, the text goes there in pieces.
  explicit Writer(const Json& head, OutputFile* file = nullptr) : file_(file), text_(text_of(head)) {
    text_.resize(text_.rfind("\n}"));
  }

  /// Ends the record, and returns the text that no file has got.
  std::string finish(const std::vector<Run>& runs) {
    after(",\n \"runs\": ", runs);
    return std::move(text_ += "\n}\n");
  }

  void operator()(std::monostate) { text_ += "null"; }
  void operator()(bool value) { text_ += value ? "true" : "false"; }
  void operator()(std::int64_t value) { text_ += fmt::format_int(value).c_str(); }
  void operator()(double value) {
    std::array<char, 32> digits{};
    if (!std::isfinite(value))
      text_ += "null";
    else
      text_.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  }
  void operator()(const std::string& value) {
    if (is_plain(value))
      ((text_ += '"') += value) += '"';
    else
      text_ += compact_text_of(value);
  }
  void operator()(const Value& value) { std::visit(*this, value); }

  template <class Known>
  void operator()(const std::optional<Known>& value) {
    if (value)
      (*this)(*value);
    else
      text_ += "null";
  }

  void operator()(const std::vector<std::string>& texts) {
    list(texts.size(), "[", ", ", "]", [&](std::size_t i) { (*this)(texts[i]); });
  }

  void operator()(const Facts& facts) {
    list(facts.size(), "{", ", ", "}", [&](std::size_t i) {
      (*this)(facts[i].first);
      after(": ", facts[i].second);
    });
  }

  void operator()(const Table& table) {
    std::vector<std::string> keys;
    keys.reserve(table.keys.size());
    for (const std::string& key : table.keys)
      keys.push_back((is_plain(key) ? '"' + key + '"' : compact_text_of(key)) + ": ");
    list(table.size(), "[", ",", "]", [&](std::size_t row) {
      list(keys.size(), "\n   {", ", ", "}",
           [&](std::size_t i) { after(keys[i], table.cells[row * keys.size() + i]); });
    });
  }

  void operator()(const std::vector<Run>& runs) {
    list(runs.size(), "[", ",", "]", [&](std::size_t i) {
      after("\n  {\"test\": ", runs[i].test);
      after(", \"library\": ", runs[i].library);
      after(", \"ranks\": ", runs[i].ranks);
      after(", \"settings\": ", runs[i].settings);
      after(", \"warnings\": ", runs[i].warnings);
      after(", \"rows\": ", runs[i].rows);
      text_ += '}';
    });
  }

  void operator()(const DataPath& route) {
    after("{\n  \"mpi\": ", route.mpi);
    after(",\n  \"variables\": ", route.variables);
    after(",\n  \"ranks\": ", route.ranks);
    after(",\n  \"links\": ", route.links);
    text_ += '}';
  }

  template <class Any>
  void after(std::string_view lead, const Any& value) {
    text_ += lead;
    (*this)(value);
  }

 private:
  template <class Item>
  void list(std::size_t count, std::string_view open, std::string_view between, std::string_view close,
            const Item& item) {
    text_ += open;
    for (std::size_t i = 0; i < count; ++i) {
      if (i > 0) text_ += between;
      item(i);
      if (file_ == nullptr || text_.size() < piece_bytes) continue;
      file_->write(text_);
      text_.clear();
    }
    text_ += close;
  }

  static constexpr std::size_t piece_bytes = std::size_t{1} << 18;
  OutputFile* file_;
  std::string text_;
};

}  // namespace

const Value& Table::at(std::size_t row, std::string_view key) const {
  const auto found = std::find(keys.begin(), keys.end(), key);
  return found == keys.end() ? null_value : cells[row * keys.size() + (found - keys.begin())];
}

void Table::add_key(const std::string& key) {
  std::vector<Value> wider(size() * (keys.size() + 1));
  for (std::size_t i = 0; i < cells.size(); ++i) wider[i + i / keys.size()] = std::move(cells[i]);
  cells = std::move(wider);
  keys.push_back(key);
}

void Table::add(const Facts& row) {
  for (const auto& [key, value] : row) {
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) add_key(key);
  }
  for (const std::string& key : keys) cells.push_back(value_of(row, key));
}

void write_record(const std::filesystem::path& path, const RunsRecord& record,
                  const std::vector<std::string>& command) {
  Json head = record_head(record.kind, command, record.machine);
  if (record.energy) head.update(*record.energy);
  OutputFile file(path);
  Writer writer(head, &file);
  writer.after(",\n \"started\": ", record.started);
  writer.after(",\n \"route\": ", record.route);
  writer.after(",\n \"output\": ", record.output);
  file.write(writer.finish(record.runs));
  file.commit();
}

std::string record_text(const Json& head, const std::vector<Run>& runs) { return Writer(head).finish(runs); }

}  // namespace exastep
