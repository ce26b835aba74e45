#include "tools/import/logs/osu_settings.hpp"

#include <array>

#include "tools/import/logs/run_reader.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep::logs {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

constexpr std::array<Pair, 4> counts{{{"Number of Sender threads:", "sender_threads"},
                                      {"Number of Receiver threads:", "receiver_threads"},
                                      {"Number of forked processes in sender:", "sender_processes"},
                                      {"Number of forked processes in receiver:", "receiver_processes"}}};

/// The names that differ from what -w and -s take.
constexpr std::array<Pair, 2> renamed{{{"create_dynamic", "dynamic"}, {"post", "pscw"}}};

std::string_view through(std::string_view words, std::string_view part) {
  return words.substr(0, part.data() + part.size() - words.data());
}

std::string_view read_window_call(std::string_view words, std::string_view key, Facts& settings) {
  const std::string_view calls = leading(after(words, "MPI_Win_"), [](char c) { return is_in_name(c) || c == '/'; });
  std::string_view name = leading(calls, is_in_name);
  if (name.empty()) return {};
  for (const auto& [printed, flag] : renamed) name = name == printed ? flag : name;
  set(settings, key, std::string(name));
  return through(words, calls);
}

/// "Send Buffer on DEVICE (D) and Receive Buffer on HOST (H)"
std::string_view read_placement(std::string_view words, Facts& settings) {
  const std::string_view first = after(words, " on ");
  const std::string_view second = after(first, " on ");
  const std::size_t end = second.find(')');
  if (end == nowhere) return {};
  set(settings, "buffers", buffers_of(first.front(), second.front()));
  return through(words, second.substr(0, end + 1));
}

}  // namespace

std::string buffers_of(char first, char second) {
  const auto place = [](char letter) -> std::string {
    if (letter == 'M') return "managed";
    return letter == 'D' ? "device" : "host";
  };
  return first == second ? place(first) : place(first) + "," + place(second);
}

std::string_view read_osu_setting(std::string_view words, Facts& settings) {
  if (words.starts_with("Datatype:")) {
    const std::string_view name = leading(after(words, ":"), is_in_name);
    if (name.empty()) return {};
    set(settings, "datatype", std::string(name));
    return through(words, name);
  }
  if (words.starts_with("Window creation:")) return read_window_call(words, "window_kind", settings);
  if (words.starts_with("Synchronization:")) return read_window_call(words, "sync", settings);
  if (words.starts_with("Send Buffer on ") || words.starts_with("Rank 0 Memory on ")) {
    return read_placement(words, settings);
  }
  if (words.starts_with("[ pairs:")) {
    if (const auto pairs = whole_after(words, "pairs:")) set(settings, "pairs", *pairs);
    if (const auto window = whole_after(words, "window size:")) set(settings, "window_size", *window);
    return words.substr(0, words.substr(0, 64).rfind(']') + 1);
  }
  for (const auto& [label, key] : counts) {
    const auto count = words.starts_with(label) ? whole_after(words, label) : std::nullopt;
    if (!count) continue;
    set(settings, key, *count);
    return through(words, leading(after(words, label), is_digit));
  }
  return {};
}

}  // namespace exastep::logs
