#include "tools/results/runs.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/record/json.hpp"
#include "base/output_file.hpp"

namespace exastep {
namespace {

std::string escaped(const std::string& text) { return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace); }

bool is_plain(const std::string& text) {
  return std::all_of(text.begin(), text.end(),
                     [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; });
}

/// Writes straight to text: a tree of millions of rows would take ten times the time and the memory.
class Writer {
 public:
  Writer(const std::filesystem::path& path, std::string start) : file_(path), text_(std::move(start)) {}

  void finish(std::string_view end) {
    file_.write(text_ += end);
    file_.commit();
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
      text_ += escaped(value);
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
    for (const std::string& key : table.keys) keys.push_back((is_plain(key) ? '"' + key + '"' : escaped(key)) + ": ");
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
      if (text_.size() < piece_bytes) continue;
      file_.write(text_);
      text_.clear();
    }
    text_ += close;
  }

  static constexpr std::size_t piece_bytes = std::size_t{1} << 18;
  OutputFile file_;
  std::string text_;
};

}  // namespace

const Value& Table::at(std::size_t row, std::string_view key) const {
  const auto found = std::find(keys.begin(), keys.end(), key);
  return found == keys.end() ? null_value : cells[row * keys.size() + (found - keys.begin())];
}

void Table::add(const Facts& row) {
  const std::size_t rows = size();
  const std::size_t old_width = keys.size();
  for (const auto& [key, value] : row) {
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
  }
  if (keys.size() > old_width) {
    std::vector<Value> wider(rows * keys.size());
    for (std::size_t i = 0; i < cells.size(); ++i)
      wider[i / old_width * keys.size() + i % old_width] = std::move(cells[i]);
    cells = std::move(wider);
  }
  for (const std::string& key : keys) cells.push_back(value_of(row, key));
}

void write_record(const std::filesystem::path& path, const RunsRecord& record,
                  const std::vector<std::string>& command) {
  Json head = record_head(record.kind, command, record.machine);
  if (record.energy) head.update(json_of(*record.energy));
  std::string text = text_of(head);
  text.resize(text.rfind("\n}"));
  Writer writer(path, std::move(text));
  writer.after(",\n \"started\": ", record.started);
  writer.after(",\n \"route\": ", record.route);
  writer.after(",\n \"output\": ", record.output);
  writer.after(",\n \"runs\": ", record.runs);
  writer.finish("\n}\n");
}

}  // namespace exastep
