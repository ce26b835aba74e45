#include "app/trace/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "app/record/json.hpp"

namespace exastep::profile::trace {
namespace {

constexpr int on_host = std::numeric_limits<int>::max();
/// Bounds the search. A GPU runs at most this many kernels at once.
constexpr std::size_t most_rows_of_a_track = 128;

/// Shares out events among the rows of a viewer: one for each stream, and two for each thread. Perfetto drops a slice
/// that overlaps another of its row without lying in it, so such an event goes to a further row.
class Rows {
 public:
  /// Events must come in order of their starts, and the longer first.
  std::size_t row_of(const Event& event) {
    Holds holds = event.kind == Kind::range || event.kind == Kind::phase ? Holds::ranges : Holds::calls;
    if (event.on_gpu()) holds = Holds::work;
    std::vector<Row>& rows = tracks_[{event.on_gpu() ? event.device : on_host, event.lane, holds}];
    for (Row& row : rows) {
      std::vector<std::int64_t>& open = row.open_until;
      while (!open.empty() && open.back() <= event.start) open.pop_back();
      if (open.empty() || (holds != Holds::work && event.end <= open.back())) {
        open.push_back(event.end);
        return row.number;
      }
    }
    if (rows.size() < most_rows_of_a_track) rows.push_back({count_++, {event.end}});
    return rows.back().number;
  }

  /// Each row's number and title, from the top of the screen.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::string>> titles() const {
    std::vector<std::pair<std::size_t, std::string>> titles;
    for (const auto& [place, rows] : tracks_) {
      const auto [device, lane, holds] = place;
      const std::string title =
          holds == Holds::work ? fmt::format("GPU {} stream {}", device, lane)
                               : fmt::format("thread {} {}", lane, holds == Holds::ranges ? "ranges" : "CUDA calls");
      for (const Row& row : rows) titles.emplace_back(row.number, title);
    }
    return titles;
  }

 private:
  struct Row {
    std::size_t number;
    std::vector<std::int64_t> open_until;  ///< The ends of the slices that lie within each other.
  };
  enum class Holds { work, ranges, calls };

  std::map<std::tuple<int, std::uint32_t, Holds>, std::vector<Row>> tracks_;  ///< By device, or none, and lane.
  std::size_t count_ = 0;
};

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Exact, where a double would round.
std::string microseconds(std::int64_t nanoseconds) {
  const std::int64_t size = std::abs(nanoseconds);
  return fmt::format("{}{}.{:03}", nanoseconds < 0 ? "-" : "", size / 1000, size % 1000);
}

Json description_of(const ProcessTrace& process) {
  Json gpus = Json::array();
  for (const auto& [device, gpu] : process.gpus)
    gpus.push_back({{"device", device}, {"name", gpu.name}, {"uuid", gpu.uuid}});
  return {{"name", process.ranks > 1 ? fmt::format("rank {}: {}", process.rank, process.program) : process.program},
          {"program", process.program},
          {"id", process.id},
          {"rank", process.rank},
          {"ranks", process.ranks},
          {"gpus", gpus},
          {"warnings", process.warnings}};
}

std::string arguments_of(const Event& event) {
  std::string text = event.on_gpu() ? fmt::format(R"("device":{},"stream":{})", event.device, event.lane)
                                    : fmt::format(R"("thread":{})", event.lane);
  if (event.correlation != 0) text += fmt::format(R"(,"correlation":{})", event.correlation);
  if (event.amount != 0) text += fmt::format(R"(,"{}":{})", event.on_gpu() ? "bytes" : "polls", event.amount);
  if (event.route != Route::none) text += fmt::format(R"(,"route":"{}")", route_names[static_cast<int>(event.route)]);
  if (event.pageable) text += R"(,"pageable":true)";
  if (event.in_graph) text += R"(,"graph":true)";
  return text;
}

}  // namespace

std::string trace_head(std::int64_t origin_ns) {
  return fmt::format(R"({{"otherData":{{"schema":"{}","origin_ns":"{}"}},"displayTimeUnit":"ns","traceEvents":[)",
                     trace_schema, origin_ns);
}

void write_trace_part(const ProcessTrace& process, int place, std::int64_t origin_ns,
                      const std::function<void(std::string_view)>& write) {
  // Viewers take thread numbers to be unique in the file, and treat 0 as special.
  constexpr std::size_t rows_of_a_process = 100'000;
  constexpr std::size_t piece_bytes = 1 << 20;
  const int pid = place + 1;
  const std::size_t first_tid = rows_of_a_process * pid + 1;
  std::string text = fmt::format(R"({}{{"ph":"M","name":"process_name","pid":{},"args":{}}})",
                                 place == 0 ? "\n" : ",\n", pid, compact(description_of(process)));

  std::vector<const Event*> ordered;
  ordered.reserve(process.events.size());
  for (const Event& event : process.events) ordered.push_back(&event);
  std::stable_sort(ordered.begin(), ordered.end(), [](const Event* one, const Event* other) {
    return std::tie(one->start, other->end) < std::tie(other->start, one->end);
  });
  std::vector<std::string> names(process.names.size());
  Rows rows;
  for (const Event* event : ordered) {
    std::string& name = names[event->name];
    if (name.empty()) name = compact(process.names[event->name]);
    text += fmt::format(
        ",\n"
        R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
        kind_names[static_cast<int>(event->kind)], name, pid, first_tid + rows.row_of(*event),
        microseconds(event->start - origin_ns), microseconds(event->duration()), arguments_of(*event));
    if (text.size() <= piece_bytes) continue;
    write(text);
    text.clear();
  }
  int position = 0;
  for (const auto& [row, title] : rows.titles()) {
    const auto say = [&, tid = first_tid + row](const char* what, const Json& arguments) {
      text += ",\n" + compact({{"ph", "M"}, {"name", what}, {"pid", pid}, {"tid", tid}, {"args", arguments}});
    };
    say("thread_name", {{"name", title}});
    say("thread_sort_index", {{"sort_index", position++}});
  }
  write(text);
}

void TraceWriter::add(const ProcessTrace& process) {
  if (count_ == 0) {
    origin_ns_ = std::max<std::int64_t>(0, process.origin_ns);
    file_.write(trace_head(origin_ns_));
  }
  write_trace_part(process, count_++, origin_ns_, [&](std::string_view piece) { file_.write(piece); });
}

void TraceWriter::commit() {
  if (count_ == 0) file_.write(trace_head(0));
  file_.write(trace_tail);
  file_.commit();
}

std::filesystem::path path_for_rank(const std::filesystem::path& path, int rank) {
  return std::filesystem::path(path).replace_extension(fmt::format(".rank{}{}", rank, path.extension().string()));
}

}  // namespace exastep::profile::trace
