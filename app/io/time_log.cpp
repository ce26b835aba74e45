#include "app/io/time_log.hpp"

#include <fmt/format.h>

#include <charconv>
#include <fstream>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

/// The file may have been saved by an editor since, with a byte-order mark or other line ends.
bool read_line(std::istream& stream, std::string& line) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (!std::getline(stream, line)) return false;
  if (line.starts_with(mark)) line.erase(0, mark.size());
  if (line.ends_with('\r')) line.pop_back();
  return true;
}

}  // namespace

std::optional<double> number_between(std::string_view line, std::string_view before, char after) {
  const std::size_t found = line.find(before);
  if (found == std::string_view::npos) return std::nullopt;
  line.remove_prefix(found + before.size());
  double number = 0;
  const auto [end, failure] = std::from_chars(line.begin(), line.end(), number);
  return failure == std::errc() && end != line.end() && *end == after ? std::optional(number) : std::nullopt;
}

TimeLog::TimeLog(std::filesystem::path path, TimeLogForm form, bool continues)
    : path_(std::move(path)), form_(std::move(form)), continues_(continues) {
  each_old_entry([](double, const std::string&) {});
}

void TimeLog::each_old_entry(const std::function<void(double, const std::string&)>& visit) const {
  std::error_code unknown;
  if (!continues_ || !std::filesystem::is_regular_file(path_, unknown)) return;
  std::ifstream file(path_);
  const auto refuse = [&](std::int64_t line, const std::string& cause) {
    throw InputError(fmt::format("{}:{}: a restart continues this file, but {}; move it away or choose another name",
                                 path_.string(), line, cause));
  };
  if (!file) refuse(1, "cannot read it: " + errno_text(errno));
  std::int64_t number = 0;
  std::string line;
  std::istringstream header(form_.header);
  for (std::string wanted; read_line(header, wanted);) {
    ++number;
    if (!read_line(file, line) || line != wanted) refuse(number, fmt::format("this line should be '{}'", wanted));
  }
  // Only the last line may be no entry: it is the footer, or a crash tore it.
  std::optional<std::int64_t> stray;
  while (read_line(file, line)) {
    ++number;
    if (line.empty()) continue;
    if (stray) refuse(*stray, "this line is not as exastep wrote it");
    if (const std::optional<double> time = form_.time_of(line)) {
      visit(*time, line);
    } else {
      stray = number;
    }
  }
}

std::optional<std::string> TimeLog::start(double time) {
  constexpr std::size_t buffer_bytes = 1 << 20;
  file_.emplace(path_);
  std::string lines = form_.header;
  std::optional<std::string> last;
  each_old_entry([&](double then, const std::string& line) {
    if (then >= time) return;
    if (lines.size() > buffer_bytes) append(std::exchange(lines, {}));
    (lines += line) += '\n';
    last = line;
  });
  append(lines);
  file_->commit();
  return last;
}

void TimeLog::add(const std::string& entry) { append(entry + '\n'); }

void TimeLog::append(const std::string& lines) {
  // Without a footer there is no need to seek, so the file can be a pipe.
  file_->write(lines + form_.footer, form_.footer.empty() ? std::nullopt : std::optional(bytes_before_footer_));
  bytes_before_footer_ += std::ssize(lines);
}

}  // namespace exastep
