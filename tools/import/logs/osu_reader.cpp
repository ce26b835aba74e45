#include <fmt/format.h>

#include "tools/import/logs/osu_layout.hpp"
#include "tools/import/logs/osu_settings.hpp"
#include "tools/import/logs/run_checks.hpp"
#include "tools/import/logs/table_reader.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep::logs {
namespace {

/// The windows that head the columns of `osu_mbw_mr -V`. Empty for any other comment.
std::vector<std::int64_t> windows_in(std::string_view words) {
  std::vector<std::int64_t> windows;
  for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
    const std::optional<std::int64_t> window = leading_whole(word);
    if (!window || leading(word, is_digit) != word || windows.size() == 32) return {};
    windows.push_back(*window);
  }
  return windows;
}

class OsuReader final : public RunReader {
 public:
  OsuReader(Preface preface, std::size_t first_line, FoundRuns& found) : preface_(std::move(preface)), found_(found) {
    current_.first_line = first_line;
    current_.run.library = "mpi";
    current_.run.settings = std::move(preface_.settings);
    current_.run.settings.reserve(3);
  }

  [[nodiscard]] bool continues_with(const Line& line) const override {
    if (line.marker == Marker::osu_header) return true;
    // Some versions print their title twice.
    return line.marker == Marker::osu_title && !table_ && !has_rows() && uncommented(line.text) == title_;
  }

  bool read(const Line& line) override {
    const std::string_view words = uncommented(line.text);
    if (line.marker == Marker::osu_title) return title_.empty() ? read_title(line) : true;
    if (line.marker == Marker::osu_header) return read_header(words, line.number);
    if (table_ && table_->read(line)) return true;
    if (words.empty()) return false;
    if (is_digit(words.front())) return without_indent(line.text).starts_with('#') && read_windows(words);
    return read_setting(words, line.number) || read_start_up(words) || read_failure(words);
  }

  void finish() override {
    if (table_) table_->finish();
    table_.reset();
    if (windows_.empty()) {
      hand_over(std::move(current_));
    } else {
      split_by_window();
    }
  }

 private:
  [[nodiscard]] bool has_rows() const { return !current_.run.rows.cells.empty(); }
  void keep(std::string_view comment) { ((current_.text += "# ") += comment) += '\n'; }

  bool read_title(const Line& line) {
    Run& run = current_.run;
    title_ = read_osu_title(line.text, preface_.program, run);
    is_titled_ = true;
    if (run.test && after(preface_.program, "osu_") == *run.test) {
      const std::string& letters = preface_.buffers;
      if (!letters.empty()) set(run.settings, "buffers", buffers_of(letters.front(), letters.back()));
      current_.text = fmt::format("$ {} {}\n", preface_.program, letters);
    }
    keep(title_);
    return true;
  }

  /// `-T all` prints a table for each datatype under one title.
  void begin_next_table(std::size_t line) {
    std::optional<Layout> layout = table_ ? std::optional(table_->layout()) : std::nullopt;
    const Run& last = current_.run;
    FoundRun next{line, {last.test, last.library, last.ranks, last.settings, {}, {}}, {}};
    finish();
    current_ = std::move(next);
    if (layout && windows_.empty()) table_.emplace(std::move(*layout), current_);
    windows_.clear();
  }

  bool read_header(std::string_view words, std::size_t line) {
    if (has_rows()) {
      begin_next_table(line);
      is_titled_ = false;  // Unless a datatype follows, this is another program's table, whose title was lost.
    }
    OsuHeader header = read_osu_header(words);
    keep(header.text);
    windows_.clear();
    table_.emplace(std::move(header.layout), current_);
    return true;
  }

  bool read_setting(std::string_view words, std::size_t line) {
    const bool is_datatype = words.starts_with("Datatype:");
    // The numbers of threads and processes come before the next title.
    if (!is_datatype && (has_rows() || words.starts_with("Number of "))) return false;
    Facts stated;
    const std::string_view understood = read_osu_setting(words, stated);
    if (understood.empty()) return false;
    if (is_datatype) {
      if (has_rows()) begin_next_table(line);
      is_titled_ =
          !title_.empty() && (is_titled_ || stated.front().second != value_of(current_.run.settings, "datatype"));
    }
    for (auto& [key, value] : stated) set(current_.run.settings, key, std::move(value));
    keep(understood);
    return true;
  }

  /// The first matrix holds bandwidths. The second holds message rates, which follow from them.
  bool read_windows(std::string_view words) {
    std::vector<std::int64_t> windows = windows_in(words);
    if (current_.run.test != "mbw_mr" || windows.size() < 2) return false;
    if (table_) table_->finish();
    table_.reset();
    if (has_rows()) return true;
    Layout layout{{{"bytes", Cell::size}}};
    for (const std::int64_t window : windows) layout.columns.push_back({std::to_string(window)});
    windows_ = std::move(windows);
    keep(words);
    table_.emplace(std::move(layout), current_);
    return true;
  }

  void split_by_window() {
    const Table matrix = std::move(current_.run.rows);
    current_.run.rows = {{"bytes", "bandwidth_mb_s", "messages_per_second", "valid"}, {}};
    for (std::size_t column = 0; column < windows_.size(); ++column) {
      FoundRun one{current_.first_line, current_.run, column == 0 ? std::move(current_.text) : ""};
      set(one.run.settings, "window_size", windows_[column]);
      for (std::size_t row = 0; row < matrix.size(); ++row) {
        const Value& bytes = matrix.at(row, "bytes");
        const Value& bandwidth = matrix.cells[row * matrix.keys.size() + column + 1];
        Value rate;
        if (number_of(bandwidth) && number_of(bytes) > 0) rate = *number_of(bandwidth) * 1e6 / *number_of(bytes);
        one.run.rows.cells.insert(one.run.rows.cells.end(), {bytes, bandwidth, rate, {}});
      }
      hand_over(std::move(one));
    }
  }

  /// osu_init and osu_hello print a sentence in place of a table.
  bool read_start_up(std::string_view words) {
    Run& run = current_.run;
    if (run.ranks || table_) return false;
    if (words.starts_with("This is a test with ")) {
      run.ranks = whole_after(words, "with");
      if (run.ranks) current_.text += fmt::format("This is a test with {} processes\n", *run.ranks);
      return true;
    }
    if (!words.starts_with("nprocs:") || !contains(after(words, "avg:"), "ms")) return false;
    Facts row;
    std::string text;
    for (const auto& [label, key] : {std::pair{"min:", "min_ms"}, {"max:", "max_ms"}, {"avg:", "mean_ms"}}) {
      const std::string_view number = first_word(after(words, label));
      std::vector<Value> value(1);
      if (scan_row(number, {{Column{}}}, value).last != number || number.empty()) return false;
      row.emplace_back(key, value.front());
      text += fmt::format(", {} {} ms", label, number);
    }
    run.ranks = whole_after(words, "nprocs:").value_or(0);
    row.insert(row.begin(), {"bytes", Value()});
    row.emplace_back("valid", Value());
    run.rows.add(row);
    current_.text += fmt::format("nprocs: {}{}\n", *run.ranks, text);
    return true;
  }

  /// OSU stops at the first size that fails. Its atomics give one verdict on the whole run.
  bool read_failure(std::string_view words) {
    if (!words.starts_with("DATA VALIDATION ERROR") &&
        !(words.starts_with("FAILED:") && contains(words, "validation"))) {
      return false;
    }
    Table& rows = current_.run.rows;
    if (has_failed_) return true;
    has_failed_ = true;
    const std::optional<std::int64_t> size = whole_after(words, "message size");
    if (has_rows() && (!size || rows.at(rows.size() - 1, "bytes") == Value(*size))) {
      set_valid(rows, rows.size() - 1, false);
    } else {
      set(current_.run.settings, "validation_failed", true);
      current_.run.warnings.emplace_back("validation failed at a size that has no row");
    }
    current_.text += size ? fmt::format("DATA VALIDATION ERROR: on message size {}.\n", *size) : "FAILED: validation\n";
    return true;
  }

  void hand_over(FoundRun&& one) {
    Run& run = one.run;
    if (!is_titled_) {
      run.test.reset();
      run.settings = {{"tool", "OSU"}};
      run.warnings.emplace_back("its table has no title, so the test is not known");
    }
    if (run.test != "hello" || !run.ranks) check_rows(run);
    if (has_doubled_rows(run.rows)) {
      run.warnings.emplace_back("its sizes are doubled: several copies of the program printed into one log");
    }
    found_.push_back(std::move(one));
  }

  Preface preface_;
  FoundRuns& found_;
  FoundRun current_;
  std::optional<TableReader> table_;
  std::string title_;
  std::vector<std::int64_t> windows_;
  bool is_titled_ = false;
  bool has_failed_ = false;
};

}  // namespace

std::unique_ptr<RunReader> osu_reader(Preface preface, std::size_t first_line, FoundRuns& found) {
  return std::make_unique<OsuReader>(std::move(preface), first_line, found);
}

}  // namespace exastep::logs
