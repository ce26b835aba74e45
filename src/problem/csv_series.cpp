#include "problem/csv_series.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <sstream>

#include "base/csv_fields.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "problem/field.hpp"

namespace exastep {
namespace {

using Cells = std::vector<std::string>;

/// Spreadsheets and word processors put in no-break spaces and a minus sign of their own.
std::string plain(std::string text) {
  for (const auto& [fancy, simple] : {std::pair<std::string_view, const char*>{"\u00a0", " "}, {"\u2212", "-"}}) {
    for (std::size_t at = 0; (at = text.find(fancy, at)) != std::string::npos;) text.replace(at, fancy.size(), simple);
  }
  // A quote after a blank is not the field's own to the splitter.
  text.erase(0, text.find_first_not_of(" \t\""));
  text.erase(text.find_last_not_of(" \t\"") + 1);
  return text;
}

/// Without the empty ones at the end. NumPy writes a header as a comment.
Cells cells_of(std::string_view line, char separator) {
  Cells cells = csv_fields(line.substr(line.starts_with('#') ? 1 : 0), separator);
  for (std::string& cell : cells) cell = plain(std::move(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// Takes a decimal comma too.
std::optional<double> number_in(std::string cell) {
  std::replace(cell.begin(), cell.end(), ',', '.');
  const char* end = cell.data() + cell.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, value);
  return error == std::errc() && stop == end && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

bool is_number(const std::string& cell) { return number_in(cell).has_value(); }

/// Such as #DIV/0! or #N/A, in any language. At the start of a line it looks like a comment.
bool is_spreadsheet_error(const std::string& name) {
  const bool starts_with_letter = !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
  return starts_with_letter && name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?") == std::string::npos;
}

/// Among numbers, a comma separates only if nothing else does.
char separator_of(std::string line) {
  std::erase(line, ',');
  return csv_separator(line);
}

/// "t", "Time (s)" or "time_s". A capital T is a temperature, if there is a choice.
int likeness_to_time(const std::string& name) {
  const std::string word = name.substr(0, name.find_first_of(" _([/"));
  if (name == "t" || lower_case(word) == "time") return 3;
  return word == "t" ? 2 : static_cast<int>(name == "T");
}

class SeriesReader {
 public:
  explicit SeriesReader(const std::filesystem::path& path) : file_(path.string()) {
    std::istringstream text(with_line_feeds(read_text(path, "keep fewer rows or columns"), file_));
    for (std::string line; std::getline(text, line);) lines_.push_back(line);
    for (; first_row_ < lines_.size(); ++first_row_) {
      separator_ = separator_of(lines_[first_row_]);
      const Cells cells = cells_at(first_row_);
      if (!is_comment(first_row_) && std::count_if(cells.begin(), cells.end(), is_number) >= 2) return;
    }
    Place{file_}.refuse("no row has a time and a value; separate two numbers by a comma, a semicolon or a tab");
  }

  Series read(const std::optional<std::string>& time_column, const std::optional<std::string>& value_column) {
    find_header(value_column ? value_column : time_column);
    const std::optional<std::size_t> named = value_column ? std::optional(column_named(*value_column)) : std::nullopt;
    const std::size_t times = time_column ? column_named(*time_column) : likely_time_column(named);
    const std::size_t values = named ? *named : only_column_but(times);
    if (times == values) place(header_line_).refuse("the times and the values are one column; name another");

    check_comments();
    Series series;
    for (std::size_t line = first_row_; line < lines_.size(); ++line) {
      const Cells cells = cells_at(line);
      if (cells.empty() || is_comment(line) || cells == header_) continue;
      if (cells.size() > header_.size()) {
        place(line).refuse(fmt::format("this row has {} cells, and the table {}; write decimals with a point",
                                       cells.size(), counted(header_.size(), "column")));
      }
      const double time = number_at(line, cells, times);
      if (!series.times.empty() && time < series.times.back()) {
        place(line).refuse(fmt::format("the time {} comes after {}; sort the rows by time", time, series.times.back()));
      }
      series.times.push_back(time);
      series.values.push_back(number_at(line, cells, values));
    }
    check_separators();
    return series;
  }

 private:
  [[nodiscard]] Place place(std::size_t line) const { return {fmt::format("{}:{}", file_, line + 1)}; }
  [[nodiscard]] Cells cells_at(std::size_t line) const { return cells_of(lines_[line], separator_); }
  [[nodiscard]] bool is_comment(std::size_t line) const { return lines_[line].starts_with('#'); }

  /// The nearest line above the numbers that has the wanted name, or a time's; else the nearest that is wide enough.
  void find_header(const std::optional<std::string>& wanted) {
    const std::size_t width = cells_at(first_row_).size();
    const auto is_wanted = [&](const std::string& name) {
      return wanted ? lower_case(name) == lower_case(plain(*wanted)) : likeness_to_time(name) > 0;
    };
    for (std::size_t line = first_row_; line-- > 0;) {
      const Cells cells = cells_at(line);
      const bool is_sure = cells.size() >= 2 && std::any_of(cells.begin(), cells.end(), is_wanted);
      if (!is_sure && header_.empty() && !cells.empty() && is_number(cells.front())) {
        if (!is_comment(line)) first_row_ = line;  // A row with a fault in it.
      } else if (is_sure || (header_.empty() && cells.size() >= width)) {
        std::tie(header_, header_line_) = std::pair(cells, line);
      }
      if (is_sure) break;
    }
    if (header_.empty()) {
      if (wanted)
        place(first_row_).refuse(fmt::format("no line above this one names a column '{}'; add a header", *wanted));
      header_line_ = first_row_;
      for (std::size_t column = 1; column <= width; ++column) header_.push_back(fmt::format("column {}", column));
    }
    // A first row with a fault in it must not pass for a title.
    for (std::size_t line = header_line_; line < first_row_; ++line) {
      const Cells cells = cells_at(line);
      if (!is_comment(line) && std::any_of(cells.begin(), cells.end(), is_number)) first_row_ = line;
    }
  }

  [[nodiscard]] std::size_t column_named(const std::string& wanted) const {
    for (const bool exactly : {true, false}) {
      const auto matches = [&](const std::string& name) {
        return exactly ? name == wanted : lower_case(name) == lower_case(plain(wanted));
      };
      const auto count = std::count_if(header_.begin(), header_.end(), matches);
      if (count > 1) place(header_line_).refuse(fmt::format("two columns are called '{}'; rename one", wanted));
      if (count == 1) return std::find_if(header_.begin(), header_.end(), matches) - header_.begin();
    }
    place(header_line_).refuse(fmt::format("no column is called '{}'; {}", wanted, suggestion(wanted, header_)));
  }

  /// If no name is like a time's, the first that has one: pandas puts an index without a name first.
  [[nodiscard]] std::size_t likely_time_column(std::optional<std::size_t> values) const {
    const auto likeness = [&](std::size_t column) {
      const int own = header_[column].empty() ? -1 : likeness_to_time(header_[column]);
      // A lone T counts only in the first place, where it wins anyway.
      return own == 1 || (own == 2 && column == values) ? 0 : own;
    };
    std::size_t best = 0;
    for (std::size_t column = 1; column < header_.size(); ++column) {
      if (likeness(column) > likeness(best)) best = column;
    }
    return best;
  }

  [[nodiscard]] std::size_t only_column_but(std::size_t times) const {
    Cells others = header_;
    others[times].clear();
    std::erase(others, "");
    if (others.size() != 1) {
      place(header_line_)
          .refuse(fmt::format("the columns are {}; choose one with column = \"...\"", fmt::join(header_, ", ")));
    }
    return column_named(others.front());
  }

  double number_at(std::size_t line, const Cells& cells, std::size_t column) {
    const std::string cell = column < cells.size() ? cells[column] : "";
    const std::optional<double> number = number_in(cell);
    if (!number) {
      place(line).refuse(fmt::format("{} is {}; write a plain, finite number, or remove the row", header_[column],
                                     cell.empty() ? "empty" : fmt::format("'{}'", cell)));
    }
    if (const std::size_t comma = cell.find(','); comma != std::string::npos) {
      if (!with_comma_) with_comma_ = {line, cell};
      comma_is_decimal_ |= separator_ == ';' || cell.size() - comma != 4 || std::abs(*number) < 1;
    }
    if (const std::size_t point = cell.find('.'); point != std::string::npos) {
      if (!with_point_) with_point_ = {line, cell};
      point_is_decimal_ |= separator_ != ';' || cell.size() - point != 4 || std::abs(*number) < 1;
    }
    return *number;
  }

  void check_comments() const {
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      const Cells cells = is_comment(line) && !lines_[line].starts_with("# ") ? cells_at(line) : Cells();
      if (cells.size() >= 2 && is_spreadsheet_error(cells[0]) && is_number(cells[1]))
        place(line).refuse(fmt::format("'#{}' is a spreadsheet's error; mend the cell, or remove the row", cells[0]));
    }
  }

  /// 1,500 may be one and a half, or fifteen hundred. Between semicolons, so may 1.500.
  void check_separators() const {
    if (with_point_ && !point_is_decimal_) {
      place(with_point_->first)
          .refuse(fmt::format("in '{}', the point may mark decimals or thousands; write no separator of thousands, or "
                              "separate the cells by commas",
                              with_point_->second));
    }
    if (!with_comma_ || (comma_is_decimal_ && !with_point_)) return;
    place(with_comma_->first)
        .refuse(fmt::format("in '{}', the comma may mark decimals or thousands; write decimals with a point, and no "
                            "separator of thousands",
                            with_comma_->second));
  }

  std::string file_;
  std::vector<std::string> lines_;
  char separator_ = ',';
  std::size_t first_row_ = 0;
  std::size_t header_line_ = 0;
  Cells header_;
  std::optional<std::pair<std::size_t, std::string>> with_comma_;  ///< The first such number, and its line.
  bool comma_is_decimal_ = false;
  std::optional<std::pair<std::size_t, std::string>> with_point_;
  bool point_is_decimal_ = false;
};

}  // namespace

Series read_series(const std::filesystem::path& path, const std::optional<std::string>& time_column,
                   const std::optional<std::string>& value_column) {
  return SeriesReader(path).read(time_column, value_column);
}

}  // namespace exastep
