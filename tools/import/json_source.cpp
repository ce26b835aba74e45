#include "tools/import/json_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/record/json.hpp"
#include "base/error.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep::logs {
namespace {

constexpr std::size_t deepest_nesting = 64;
constexpr std::size_t most_row_keys = 256;

/// Builds the tree of a document but for two keys: `env` is dropped, and `runs` become Runs at once, since a tree of
/// millions of rows would take many times the time and the memory. What came before a syntax error is kept.
class Parser final : public Json::json_sax_t {
 public:
  Parser(const Source& source, std::size_t length) : source_(source), cells_left_(length + 1'000'000) {}

  Json document;
  std::vector<Run> runs;
  std::optional<std::size_t> error_at;
  std::optional<std::string> fault;  ///< In `runs`. It counts only if this turns out to be a record.

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(true); }
  bool start_array(std::size_t) override { return open(false); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    error_at = position;
    return false;
  }

 private:
  enum class Place { tree, dropped, runs, run, settings, warnings, rows, row };
  struct Level {
    Place place;
    Json* node = nullptr;
  };

  Place misshapen(std::string_view what) {
    if (!fault) fault = fmt::format("runs[{}]: {}", std::max<std::size_t>(runs.size(), 1) - 1, what);
    return Place::dropped;
  }

  /// An ordered object would search all its keys on each insertion.
  Json* attach(Json value) {
    if (levels_.empty()) return &(document = std::move(value));
    Json& parent = *levels_.back().node;
    if (parent.is_array()) return &parent.emplace_back(std::move(value));
    return &parent.get_ref<Json::object_t&>().emplace_back(key_, std::move(value)).second;
  }

  bool add(Json json) {
    switch (levels_.empty() ? Place::tree : levels_.back().place) {
      case Place::tree:
        if (levels_.size() == 1 && key_ == "runs" && !json.is_null()) misshapen("`runs` is not a list");
        attach(std::move(json));
        break;
      case Place::row:
        cell() = value_from(json);
        break;
      case Place::run:
        describe_run(json);
        break;
      case Place::settings:
        runs.back().settings.emplace_back(key_, value_from(json));
        break;
      case Place::warnings:
        if (json.is_string()) runs.back().warnings.push_back(json.get<std::string>());
        break;
      case Place::runs:
      case Place::rows:
        misshapen("a run or a row is not an object");
        break;
      case Place::dropped:
        break;
    }
    return true;
  }

  void describe_run(const Json& json) {
    Run& run = runs.back();
    if (json.is_null()) return;
    if (key_ == "test" && json.is_string()) {
      run.test = json.get<std::string>();
    } else if (key_ == "library" && json.is_string()) {
      run.library = json.get<std::string>();
    } else if (key_ == "ranks" && json.is_number_integer()) {
      run.ranks = json.get<std::int64_t>();
    } else if (key_ == "test" || key_ == "library" || key_ == "ranks" || key_ == "rows") {
      misshapen(fmt::format("`{}` has the wrong type", key_));
    }
  }

  Place place_within(Place outer, bool is_object) {
    if (outer == Place::tree && levels_.size() == 1 && key_ == "env") return Place::dropped;
    if (outer == Place::tree && levels_.size() == 1 && key_ == "runs") {
      return is_object ? misshapen("`runs` is not a list") : Place::runs;
    }
    if (outer == Place::tree) return Place::tree;
    if (outer == Place::runs || outer == Place::rows) {
      if (!is_object) return misshapen("a run or a row is not an object");
      return outer == Place::runs ? Place::run : Place::row;
    }
    if (outer != Place::run) return Place::dropped;
    if (key_ == "rows") return is_object ? misshapen("`rows` has the wrong type") : Place::rows;
    if (key_ == "settings" && is_object) return Place::settings;
    return key_ == "warnings" && !is_object ? Place::warnings : Place::dropped;
  }

  bool open(bool is_object) {
    if (levels_.size() == deepest_nesting) refuse(fmt::format("is nested deeper than {} levels", deepest_nesting));
    Level level{levels_.empty() ? Place::tree : place_within(levels_.back().place, is_object)};
    if (level.place == Place::tree) level.node = attach(is_object ? Json::object() : Json::array());
    if (level.place == Place::run) {
      spend(16);
      runs.emplace_back();
      rows_ = 0;
    }
    if (level.place == Place::row) {
      Table& table = runs.back().rows;
      spend(table.keys.size());
      table.cells.resize(++rows_ * table.keys.size());
      column_ = 0;
    }
    levels_.push_back(level);
    return true;
  }

  bool close() {
    levels_.pop_back();
    return true;
  }

  /// That of the current key in the last row. Rows nearly always have their keys in the same order.
  Value& cell() {
    Table& table = runs.back().rows;
    if (column_ >= table.keys.size() || table.keys[column_] != key_) {
      column_ = std::find(table.keys.begin(), table.keys.end(), key_) - table.keys.begin();
      if (column_ == table.keys.size()) widen(table);
    }
    return table.cells[(rows_ - 1) * table.keys.size() + column_++];
  }

  void widen(Table& table) {
    const std::size_t width = table.keys.size();
    if (width == most_row_keys) refuse(fmt::format("has rows with more than {} keys", most_row_keys));
    table.keys.push_back(key_);
    if (rows_ == 1) {
      table.cells.emplace_back();
      return;
    }
    spend(rows_ * (width + 1));
    std::vector<Value> wider(rows_ * (width + 1));
    for (std::size_t i = 0; i < table.cells.size(); ++i) wider[i + i / width] = std::move(table.cells[i]);
    table.cells = std::move(wider);
  }

  /// Rows with ever new keys would otherwise take memory in the square of the file's size.
  void spend(std::size_t cells) {
    if (cells > cells_left_) refuse("has runs or rows that are nearly all empty");
    cells_left_ -= cells;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}: {}, unlike any record; give a file as exastep or nccl-tests wrote it",
                                 source_.path.string(), cause));
  }

  const Source& source_;
  std::size_t cells_left_;
  std::vector<Level> levels_;
  std::string key_;
  std::size_t rows_ = 0;
  std::size_t column_ = 0;
};

/// nccl-tests writes a bare `inf` when a time is 0, which is not JSON.
std::string with_null_for_infinity(std::string_view text) {
  std::string mended;
  bool is_quoted = false;
  while (!text.empty()) {
    const bool is_infinite = !is_quoted && (text.starts_with("inf") || text.starts_with("-inf"));
    const std::size_t length = text[0] == '\\' ? 2 : 1;
    const std::string_view piece = text.substr(0, is_infinite ? text.find('f') + 1 : length);
    if (piece == "\"") is_quoted = !is_quoted;
    mended += is_infinite ? "null" : piece;
    text.remove_prefix(piece.size());
  }
  return mended;
}

std::string place_of(std::string_view text, std::size_t position) {
  const std::string_view before = text.substr(0, position == 0 ? 0 : position - 1);
  return fmt::format("{}:{}", 1 + std::count(before.begin(), before.end(), '\n'), before.size() - before.rfind('\n'));
}

void take_record(Parser& parser, std::string_view text, Source& source) {
  const std::string file = source.path.string();
  if (parser.error_at) {
    throw InputError(fmt::format("{}:{}: the record is {}; copy it or write it again", file,
                                 place_of(text, *parser.error_at),
                                 *parser.error_at > text.size() ? "cut off" : "not valid JSON"));
  }
  const Json& schema = parser.document["schema"];
  if (schema != record_schema) {
    throw InputError(
        fmt::format("{}: its schema is {:.60}, but this version reads \"{}\"; use the version that wrote it", file,
                    schema.dump(-1, ' ', true), record_schema));
  }
  if (parser.fault) throw InputError(fmt::format("{}: {}; give the record as it was written", file, *parser.fault));
  source.format = Source::Format::record;
  source.runs = std::move(parser.runs);
  source.rest = std::make_shared<const Json>(std::move(parser.document));
}

}  // namespace

Value value_from(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  const bool is_too_large = json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX;
  if (json.is_number_integer() && !is_too_large) return json.get<std::int64_t>();
  return json.is_number() ? Value(json.get<double>()) : Value();
}

bool read_json(std::string_view text, Source& source) {
  source.rest = std::make_shared<const Json>(Json::object());
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == nowhere || text[start] != '{') return false;

  Parser parser(source, text.size());
  Json::sax_parse(text, &parser);
  if (parser.document.contains("schema")) {
    take_record(parser, text, source);
    return true;
  }
  if (!parser.document.contains("nccl_version") &&
      !(parser.document.contains("config") && parser.document.contains("args"))) {
    return false;
  }
  source.format = Source::Format::nccl_json;
  if (parser.error_at) {
    const std::string mended = with_null_for_infinity(text);
    Parser again(source, text.size());
    Json::sax_parse(mended, &again);
    read_nccl_json(again.document, source);
    if (again.error_at) {
      source.runs.front().warnings.push_back(fmt::format("the JSON is cut off or damaged at {}; the rest was not read",
                                                         place_of(mended, *again.error_at)));
    }
  } else {
    read_nccl_json(parser.document, source);
  }
  return true;
}

}  // namespace exastep::logs
