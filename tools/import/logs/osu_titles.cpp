#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "tools/import/logs/osu_layout.hpp"
#include "tools/import/logs/run_reader.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep::logs {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

/// By a title's letters in lower case, without the library, the accelerator and "persistent".
constexpr std::array<Pair, 21> single_tests{{
    {"latency", "latency"},
    {"bandwidth", "bw"},
    {"bidirectionalbandwidth", "bibw"},
    {"multithreadedlatency", "latency_mt"},
    {"multiprocesslatency", "latency_mp"},
    {"multilatency", "multi_lat"},
    {"multiplebandwidthmessagerate", "mbw_mr"},
    {"putlatency", "put_latency"},
    {"getlatency", "get_latency"},
    {"accumulatelatency", "acc_latency"},
    {"getaccumulatelatency", "get_acc_latency"},
    {"fetchandoplatency", "fop_latency"},
    {"compareandswaplatency", "cas_latency"},
    {"putbandwidth", "put_bw"},
    {"getbandwidth", "get_bw"},
    {"putbidirectionalbandwidth", "put_bibw"},
    {"broadcastlatency", "bcast"},
    {"reducescatterlatency", "reduce_scatter"},
    {"reducescatterblocklatency", "reduce_scatter_block"},
    {"init", "init"},
    {"helloworld", "hello"},
}};

/// Their titles are their names and "latency".
constexpr std::array<std::string_view, 12> collectives{"allgather", "allgatherv", "allreduce", "alltoall",
                                                       "alltoallv", "alltoallw",  "barrier",   "gather",
                                                       "gatherv",   "reduce",     "scatter",   "scatterv"};

/// Programs that print the title of another.
constexpr std::array<Pair, 3> borrowed_titles{
    {{"osu_bw_fan_in", "bw"}, {"osu_bw_fan_out", "bw"}, {"osu_neighbor_alltoallw", "alltoallw"}}};

constexpr std::array<Pair, 5> other_libraries{
    {{"NCCL", "nccl"}, {"RCCL", "rccl"}, {"OpenSHMEM", "openshmem"}, {"UPC++", "upcxx"}, {"UPC", "upc"}}};

constexpr std::array<Pair, 4> accelerators{
    {{"-CUDA", "cuda"}, {"-ROCM", "rocm"}, {"-OPENACC", "openacc"}, {"-MANAGED", "managed"}}};

struct Title {
  std::string_view text;
  std::string_view name;  ///< Between "OSU" and "Test", or after "exastep".
  std::string_view version;
};

std::string_view version_at(std::string_view text) {
  return text.size() > 1 && text[0] == 'v' && is_digit(text[1]) ? leading_name(text.substr(1)) : std::string_view();
}

std::optional<Title> title_in(std::string_view line) {
  const std::string_view words = uncommented(line);
  const bool is_comment = without_indent(line).starts_with('#');
  const auto through = [&](std::string_view part) { return words.substr(0, part.data() + part.size() - words.data()); };
  if (is_comment && words.starts_with("exastep ")) {
    std::string_view rest = after(words, "exastep");
    const std::string_view start = rest;
    const std::string_view library = take_word(rest);
    const std::string_view test = take_word(rest);
    const std::string_view version = version_at(without_indent(rest));
    if (version.empty() || leading_name(library) != library || leading_name(test) != test) return std::nullopt;
    return Title{through(version), start.substr(0, start.size() - rest.size()), version};
  }
  const std::size_t end = words.starts_with("OSU ") ? words.substr(0, 128).find(" Test") : nowhere;
  if (end == nowhere) return std::nullopt;
  const std::string_view name = trimmed(words.substr(3, end - 3));
  const std::string_view rest = without_indent(words.substr(end + 5));
  // Prose may name a test too, but goes on without a version.
  if (const std::string_view version = version_at(rest); !version.empty())
    return Title{through(version), name, version};
  if (is_comment && (rest.empty() || rest == "v")) return Title{words, name, {}};
  return std::nullopt;
}

bool remove(std::string& text, std::string_view part) {
  const std::size_t at = text.find(part);
  if (at != nowhere) text.erase(at, part.size());
  return at != nowhere;
}

std::optional<std::string> test_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char letter) { return !is_letter(letter); });
  for (const std::string_view filler :
       {"mpi", "onesided", "mpi", "nccl", "rccl", "cuda", "rocm", "openacc", "managed", "personalizedexchange"}) {
    remove(letters, filler);
  }
  std::string test = remove(letters, "nonblocking") ? "i" : "";
  if (remove(letters, "neighborhood")) test += "neighbor_";
  const char* ending = remove(letters, "persistent") ? "_persistent" : "";
  for (const auto& [title, single] : single_tests) {
    if (letters == title) return test.append(single).append(ending);
  }
  if (!remove(letters, "latency")) return std::nullopt;
  if (std::find(collectives.begin(), collectives.end(), letters) == collectives.end()) return std::nullopt;
  return test.append(letters).append(ending);
}

/// A title names the accelerator, but for two ranks not which of them uses it; and some never name it.
void read_buffers(std::string_view name, Run& run) {
  const std::string test = run.test.value_or("");
  const bool is_between_two = contains(test, "lat") || contains(test, "bw");
  for (const auto& [mark, accelerator] : accelerators) {
    if (!contains(name, mark)) continue;
    set(run.settings, "accelerator", std::string(accelerator));
    if (run.test && !is_between_two) set(run.settings, "buffers", accelerator == "managed" ? "managed" : "device");
    return;
  }
  for (const std::string_view silent : {"", "mbw_mr", "multi_lat", "get_acc_latency", "init", "hello"}) {
    if (test == silent) return;
  }
  if (run.library == "mpi") set(run.settings, "buffers", "host");
}

}  // namespace

bool is_osu_title(std::string_view line) { return title_in(line).has_value(); }

std::string_view read_osu_title(std::string_view line, std::string_view program, Run& run) {
  Title title = *title_in(line);
  if (title.text.starts_with("exastep")) {
    run.library = take_word(title.name);
    run.test = take_word(title.name);
    set(run.settings, "tool", "exastep " + std::string(title.version));
    return title.text;
  }

  set(run.settings, "tool", title.version.empty() ? "OSU" : "OSU " + std::string(title.version));
  for (const auto& [mark, library] : other_libraries) {
    if (run.library == "mpi" && title.name.starts_with(mark)) run.library = library;
  }
  run.test = test_of(title.name);
  for (const auto& [borrower, lender] : borrowed_titles) {
    if (program == borrower && run.test == lender) run.test = after(borrower, "osu_");
  }
  if (run.test && run.library != "mpi") run.test = "xccl_" + *run.test;
  if (!run.test) {
    set(run.settings, "title", std::string(title.name));
    run.warnings.emplace_back("its title is not that of a known test");
  }
  read_buffers(title.name, run);
  return title.text;
}

}  // namespace exastep::logs
