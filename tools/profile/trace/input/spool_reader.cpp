#include <algorithm>
#include <fstream>
#include <utility>

#include "tools/profile/inject/spool_format.hpp"
#include "tools/profile/strings.hpp"
#include "tools/profile/trace/input/tracer.hpp"

namespace exastep::profile::trace {
namespace {

/// Gives the entries but the texts, which it collects.
class Entries {
 public:
  explicit Entries(const std::filesystem::path& path) : file_(path, std::ios::binary) {}

  bool next(SpoolEntry& entry) {
    constexpr std::int64_t longest_text = 1 << 16;
    while (file_.read(reinterpret_cast<char*>(&entry), sizeof entry)) {
      if (entry.type != EntryType::text) return entry.event.name < texts_.size();
      if (entry.event.amount < 0 || entry.event.amount > longest_text) return false;
      file_.read(texts_.emplace_back(entry.event.amount, ' ').data(), entry.event.amount);
    }
    return false;
  }

  [[nodiscard]] std::string text(std::uint32_t number) const { return number < texts_.size() ? texts_[number] : ""; }

 private:
  std::ifstream file_;
  std::vector<std::string> texts_;
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : entries_(path) {}

  SpoolContents read() {
    for (SpoolEntry entry; entries_.next(entry);) {
      last_ = std::max({last_, entry.event.start, entry.event.end});
      take(entry.type, entry.event);
    }
    for (const auto& [place, stack] : pushed_) {
      for (const Event& range : stack) close(range, last_);
    }
    for (const auto& [number, range] : begun_) close(range, last_);
    return std::move(result_);
  }

 private:
  void take(EntryType type, const Event& event) {
    ProcessTrace& process = result_.process;
    switch (type) {
      case EntryType::event:
        close(event, event.end);
        break;
      case EntryType::process:
        process.program = entries_.text(event.name);
        process.id = event.lane;
        process.rank = static_cast<int>(event.correlation);
        process.ranks = static_cast<int>(event.amount);
        break;
      case EntryType::gpu:
        process.gpus[event.device] = {entries_.text(event.name), entries_.text(event.correlation)};
        break;
      case EntryType::push:
        pushed_[{event.lane, event.correlation}].push_back(event);
        break;
      case EntryType::pop:
        if (auto& stack = pushed_[{event.lane, event.correlation}]; !stack.empty()) {
          close(stack.back(), event.end);
          stack.pop_back();
        }
        break;
      case EntryType::begin:
        begun_[event.amount] = event;
        break;
      case EntryType::end:
        if (const auto range = begun_.extract(event.amount)) close(range.mapped(), event.end);
        break;
      case EntryType::problem:
        process.warnings.push_back(entries_.text(event.name));
        break;
      default:
        result_.started_cuda = result_.started_cuda || type == EntryType::cuda;
        result_.closed = result_.closed || type == EntryType::closed;
    }
  }

  void close(Event event, std::int64_t end) {
    const std::uint32_t domain = event.kind == Kind::range ? std::exchange(event.correlation, 0) : 0;
    if (event.kind == Kind::range) event.amount = 0;
    const auto [known, is_new] = numbers_.try_emplace({event.kind, domain, event.name});
    if (is_new) {
      std::string name = entries_.text(event.name);
      if (event.kind == Kind::kernel) name = demangled(name);
      if (event.kind == Kind::call) name = plain_call_name(name);
      if (domain != 0) name = entries_.text(domain - 1) + ": " + name;
      known->second = result_.process.names.number_of(name);
    }
    event.name = known->second;
    event.end = std::max(event.start, end);  // The wall clock may have been set back.
    result_.process.events.push_back(event);
  }

  Entries entries_;
  SpoolContents result_;
  std::int64_t last_ = 0;
  std::map<std::tuple<Kind, std::uint32_t, std::uint32_t>, std::uint32_t> numbers_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<Event>> pushed_;  ///< By thread and domain.
  std::map<std::int64_t, Event> begun_;
};

}  // namespace

std::vector<SpoolFile> spools_in(const std::filesystem::path& folder) {
  std::multimap<std::pair<int, std::int64_t>, SpoolFile> ordered;
  std::error_code gone;
  for (const auto& file : std::filesystem::directory_iterator(folder, gone)) {
    SpoolEntry first;
    if (!Entries(file).next(first) || first.type != EntryType::process) continue;
    const SpoolFile spool{file, static_cast<int>(first.event.correlation), static_cast<int>(first.event.amount),
                          first.event.start};
    ordered.insert({{spool.rank, first.event.start}, spool});
  }
  std::vector<SpoolFile> files;
  files.reserve(ordered.size());
  for (const auto& [place, file] : ordered) files.push_back(file);
  return files;
}

SpoolContents read_spool(const std::filesystem::path& path) { return Reader(path).read(); }

}  // namespace exastep::profile::trace
