#include "app/trace/trace_file.hpp"

#include <fmt/format.h>

#include <fstream>
#include <utility>

#include "app/record/json.hpp"
#include "app/trace/trace_rows.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep::profile::trace {
namespace {

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Exact, where a double would round.
std::string microseconds(std::int64_t nanoseconds) {
  const std::int64_t size = std::abs(nanoseconds);
  return fmt::format("{}{}.{:03}", nanoseconds < 0 ? "-" : "", size / 1000, size % 1000);
}

Json description_of(const ProcessTrace& process) {
  Json gpus = Json::array();
  for (const auto& [device, gpu] : process.gpus) {
    gpus.push_back({{"device", device}, {"name", gpu.name}, {"uuid", gpu.uuid}});
  }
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

template <std::size_t Count>
std::optional<std::size_t> place_in(const std::array<const char*, Count>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

/// Takes each event as it is parsed: a tree of them all would need twenty times their memory.
class Parser {
 public:
  explicit Parser(std::string file) : file_(std::move(file)) {}

  bool step(int depth, Json::parse_event_t what, const Json& parsed) {
    if (depth == 1 && what == Json::parse_event_t::key) in_events_ = parsed == "traceEvents";
    if (depth != 2 || what != Json::parse_event_t::object_end || !in_events_) return true;
    ++count_;
    const std::string type = parsed.value("ph", "");
    if (type == "X") take_event(parsed);
    if (type == "M" && parsed.value("name", "") == "process_name") take_process(parsed);
    return false;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  std::map<std::int64_t, ProcessTrace>& processes() { return processes_; }

 private:
  static std::int64_t nanoseconds(const Json& microseconds) {
    constexpr double longest = 1e15;
    return std::llround(std::clamp(microseconds.get<double>(), -longest, longest) * 1000);
  }

  void take_event(const Json& given) {
    const auto kind = place_in(kind_names, given.value("cat", ""));
    if (!kind) return;
    ProcessTrace& process = processes_[given.at("pid").get<std::int64_t>()];
    const Json& arguments = given.at("args");
    Event event{.start = nanoseconds(given.at("ts")), .kind = static_cast<Kind>(*kind)};
    event.end = event.start + nanoseconds(given.at("dur"));
    event.name = process.names.number_of(given.at("name").get<std::string>());
    event.amount = arguments.value(event.on_gpu() ? "bytes" : "polls", std::int64_t{0});
    event.lane = arguments.value(event.on_gpu() ? "stream" : "thread", 0U);
    event.correlation = arguments.value("correlation", 0U);
    event.device = arguments.value("device", 0U);
    event.route = static_cast<Route>(place_in(route_names, arguments.value("route", "")).value_or(0));
    event.pageable = arguments.value("pageable", false);
    event.in_graph = arguments.value("graph", false);
    process.add(event, file_);
  }

  void take_process(const Json& given) {
    const Json& arguments = given.at("args");
    if (!arguments.contains("program")) return;
    ProcessTrace& process = processes_[given.at("pid").get<std::int64_t>()];
    arguments.at("program").get_to(process.program);
    arguments.at("id").get_to(process.id);
    arguments.at("rank").get_to(process.rank);
    arguments.at("ranks").get_to(process.ranks);
    arguments.at("warnings").get_to(process.warnings);
    for (const Json& gpu : arguments.at("gpus")) {
      process.gpus[gpu.at("device").get<int>()] = {gpu.value("name", ""), gpu.value("uuid", "")};
    }
  }

  std::string file_;
  bool in_events_ = false;
  std::int64_t count_ = 0;
  std::map<std::int64_t, ProcessTrace> processes_;
};

/// Throws InputError unless it is a trace that this version reads.
std::int64_t origin_of(const Json& rest, const std::string& file) {
  const Json about = rest.is_object() ? rest.value("otherData", Json::object()) : Json::object();
  const std::string schema = about.value("schema", "");
  if (!schema.starts_with("exastep.trace/")) {
    throw InputError(file + ": this is not one of exastep's traces; make one with exastep profile -- COMMAND");
  }
  if (schema != trace_schema) {
    throw InputError(fmt::format("{}: its format is {}, and this exastep reads {}; use a newer exastep", file, schema,
                                 trace_schema));
  }
  // As text, since JavaScript and jq would round a number of this size.
  const std::int64_t origin = std::strtoll(about.value("origin_ns", "").c_str(), nullptr, 10);
  return std::clamp<std::int64_t>(origin, 0, 3'000'000'000'000'000'000);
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

void read_trace_file(const std::filesystem::path& path, const TakeProcess& take) {
  const std::string file = path.string();
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(fmt::format("{}: cannot be read: {}; check its name", file, errno_text(errno)));
  Parser parser(file);
  std::int64_t origin = 0;
  try {
    const auto step = [&](int depth, Json::parse_event_t what, Json& parsed) {
      constexpr int deepest = 32;
      if (depth > deepest) throw InputError(file + ": it is nested too deeply to be a trace; name one of exastep's");
      return parser.step(depth, what, parsed);
    };
    origin = origin_of(Json::parse(stream, step), file);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: near event {}: {}; the file is cut off, edited, or not exastep's: trace again",
                                 file, parser.count(), std::string_view(error.what()).substr(0, 200)));
  }
  for (auto& [pid, process] : parser.processes()) {
    for (Event& event : process.events) {
      event.start += origin;
      event.end += origin;
    }
    process.origin_ns = origin;
    take(std::move(process));
  }
}

}  // namespace exastep::profile::trace
