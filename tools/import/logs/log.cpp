#include "tools/import/logs/log.hpp"

#include <algorithm>
#include <map>

#include "tools/import/logs/lines.hpp"
#include "tools/import/logs/nccl_layout.hpp"
#include "tools/import/logs/preface.hpp"

namespace exastep::logs {
namespace {

/// The output of one process. Those of several can be interleaved, as under pdsh, and are told apart by their prefix.
struct Stream {
  std::unique_ptr<RunReader> reader;
  Marker stage = Marker::none;
  std::string speaker;  ///< Empty if its lines have no prefix, or not always the same.
};

class LogReader {
 public:
  void read(const Line& line, const std::string& speaker) {
    if (!speaker.empty() && speaker != current_.speaker) turn_to(speaker, line.marker);
    if (line.marker != Marker::none) {
      const bool is_restarted = line.marker <= current_.stage && preface_.has_command();
      if (!current_.reader || is_restarted || !current_.reader->continues_with(line)) begin(line, speaker);
      current_.stage = std::max(current_.stage, line.marker);
    }
    bool is_taken = current_.reader && current_.reader->read(line);
    if (!is_taken && nccl_header_for(line.text)) {
      begin(line, speaker);
      is_taken = current_.reader->read(line);
    }
    if (!is_taken) {
      preface_.read(line.text);
      return;
    }
    preface_.forget_command();
    if (speaker != current_.speaker) current_.speaker.clear();
  }

  FoundRuns finish() {
    if (current_.reader) current_.reader->finish();
    finish_waiting();
    const auto is_earlier = [](const FoundRun& a, const FoundRun& b) { return a.first_line < b.first_line; };
    if (!std::is_sorted(found_.begin(), found_.end(), is_earlier)) {
      std::stable_sort(found_.begin(), found_.end(), is_earlier);
    }
    return std::move(found_);
  }

 private:
  static constexpr std::size_t most_waiting = 16384;

  void begin(const Line& line, const std::string& speaker) {
    if (current_.reader) current_.reader->finish();
    const bool is_osu = line.marker == Marker::osu_title || line.marker == Marker::osu_header;
    current_.reader =
        is_osu ? osu_reader(preface_.take(), line.number, found_) : nccl_reader(preface_.take(), line.number, found_);
    current_.stage = line.marker;
    current_.speaker = speaker;
  }

  /// A prefix that changes from line to line, such as a counter, is no new process. One that starts over is.
  void turn_to(const std::string& speaker, Marker marker) {
    auto known = waiting_.extract(speaker);
    const bool starts_over = marker != Marker::none && marker <= current_.stage && !current_.speaker.empty();
    if (known.empty() && !starts_over) return;
    if (waiting_.size() == most_waiting) finish_waiting();
    if (!current_.speaker.empty()) {
      const std::string name = current_.speaker;
      waiting_.emplace(name, std::move(current_));
    } else if (current_.reader) {
      current_.reader->finish();
    }
    current_ = known.empty() ? Stream{} : std::move(known.mapped());
  }

  void finish_waiting() {
    for (auto& [speaker, stream] : waiting_) stream.reader->finish();
    waiting_.clear();
  }

  FoundRuns found_;
  Stream current_;
  std::map<std::string, Stream> waiting_;
  PrefaceReader preface_;
};

}  // namespace

void read_log(std::string_view text, Source& source) {
  Lines lines(text);
  LogReader reader;
  while (const std::optional<Line> line = lines.next()) reader.read(*line, lines.speaker());
  FoundRuns found = reader.finish();
  std::size_t bytes = 0;
  for (const FoundRun& one : found) bytes += one.text.size();
  source.publishable.reserve(bytes);
  source.runs.reserve(found.size());
  for (; !found.empty(); found.pop_front()) {
    source.runs.push_back(std::move(found.front().run));
    source.publishable += found.front().text;
  }
}

}  // namespace exastep::logs
