#pragma once

#include <functional>

#include "base/output_file.hpp"

namespace exastep {

/// A text file with one line for each time.
struct TimeLogForm {
  std::string header;  ///< Whole lines.
  std::string footer;  ///< One line, or none.
  /// Nothing for a line that is no whole entry.
  std::function<std::optional<double>(std::string_view line)> time_of;
};

/// The number that lies between the first `before` and the next `after`.
std::optional<double> number_between(std::string_view line, std::string_view before, char after);

/// Such a file as it grows. It is complete after each entry, and an entry's cost does not depend on their number.
class TimeLog {
 public:
  /// Changes nothing yet. If it `continues` a file that exists, it throws InputError unless that has this form.
  TimeLog(std::filesystem::path path, TimeLogForm form, bool continues);

  /// Replaces the file. Of one that it continues, it keeps the entries before `time`, and returns the last of those.
  std::optional<std::string> start(double time);

  /// Comes after `start`. The entry has no line end.
  void add(const std::string& entry);

  /// Those of the file that it continues. It comes before `start`.
  void each_old_entry(const std::function<void(double time, const std::string& line)>& visit) const;

 private:
  void append(const std::string& lines);

  std::filesystem::path path_;
  TimeLogForm form_;
  bool continues_;
  std::optional<OutputFile> file_;
  std::int64_t bytes_before_footer_ = 0;
};

}  // namespace exastep
