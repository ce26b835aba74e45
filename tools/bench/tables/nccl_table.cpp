#include "tools/bench/tables/nccl_table.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include "app/record/json.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "tools/bench/catalogue.hpp"
#include "tools/bench/tables/gathered.hpp"

namespace exastep::bench {
namespace {

/// Drops decimals to stay in its column.
std::string fitted(const Value& value, std::size_t width) {
  const auto number = number_of(value);
  std::string text = "N/A";
  for (int decimals = 2; number && decimals >= 0; --decimals) {
    text = fmt::format("{:.{}f}", *number, std::holds_alternative<Index>(value) ? 0 : decimals);
    if (text.size() <= width) break;
  }
  return fmt::format("  {:>{}}", text, width);
}

std::optional<double> least_mean_bandwidth() {
  const auto given = environment("NCCL_TESTS_MIN_BW");
  if (!given) return std::nullopt;
  char* end = nullptr;
  const double least = std::strtod(given->c_str(), &end);
  if (*end == '\0' && least >= 0) return least;
  throw InputError(fmt::format("NCCL_TESTS_MIN_BW={}: give a bandwidth in GB/s, such as 150", *given));
}

std::vector<Facts> own_devices(const Job& job, const Site& site) {
  std::vector<Facts> rows;
  const auto leader = site.group.reduced<Index>(job.world.rank(), Reduce::min);
  for (int slot = 0; slot < site.slots(); ++slot) {
    const GpuIdentity gpu = site.devices[slot]->gpu().value_or(GpuIdentity{});
    rows.push_back({{"rank", site.group.rank() * site.slots() + slot},
                    {"group", leader},
                    {"pid", getpid()},
                    {"hostname", job.hosts[job.world.rank()]},
                    {"device", gpu.ordinal},
                    {"device_hex", gpu.bus.substr(0, gpu.bus.find('.'))},
                    {"device_info", gpu.name}});
  }
  return rows;
}

struct NcclVerdict {
  Index wrong = 0;
  double mean_bandwidth = 0;
  std::optional<bool> is_fast_enough;
};

Json result_of(const Table& rows, std::size_t row, const NcclSettings& settings) {
  const auto cell = [&](const std::string& key) { return Json(rows.at(row, key)); };
  Json result{{"size", cell("bytes")},
              {"count", cell("count")},
              {"type", cell("type")},
              {"redop", cell("redop")},
              {"root", fmt::format("{:6}", std::get<Index>(rows.at(row, "root")))}};
  const std::string time = settings.prints_cpu_time ? "cpu_time" : "time";
  for (const std::string half : {"", "in_place_"}) {
    result[half.empty() ? "out_of_place" : "in_place"] = {{time, cell(half + time + "_us")},
                                                          {"alg_bw", cell(half + "algbw_gb_s")},
                                                          {"bus_bw", cell(half + "busbw_gb_s")},
                                                          {"nwrong", cell(half + "wrong")}};
  }
  result["actual_iterations"] = settings.iterations;
  return result;
}

/// The file of nccl-tests' -J, in its format 3, with an empty `env`.
std::string nccl_json(const Job& job, const Table& devices, int nccl_version, const NcclVerdict& verdict) {
  const NcclSettings& settings = job.settings.nccl;
  // Readers tell the collective by the program's name.
  std::vector<std::string> arguments = job.settings.command;
  arguments.front() = *link_name(job.test);
  Json json{{"version", 3},
            {"start_time", *job.record.started},
            {"args", arguments},
            {"env", Json::array()},
            {"nccl_version", nccl_version},
            {"config",
             {{"nthreads", settings.threads},
              {"ngpus", settings.gpus},
              {"minimum_bytes", settings.min_bytes},
              {"maximum_bytes", settings.max_bytes},
              {"warmup_iters", settings.warmup},
              {"iterations", settings.iterations},
              {"aggregated_iterations", settings.aggregate},
              {"validation", job.settings.check ? 1 : 0},
              {"graph", settings.graph_launches}}}};
  const bool by_factor = settings.step_factor > 1;
  json["config"][by_factor ? "step_factor" : "step_bytes"] = by_factor ? settings.step_factor : settings.step_bytes;
  for (std::size_t row = 0; row < devices.size(); ++row) {
    Json& device = json["config"]["devices"].emplace_back();
    for (const std::string& key : devices.keys) device[key] = Json(devices.at(row, key));
  }
  for (const Run& run : job.record.runs) {
    for (std::size_t row = 0; row < run.rows.size(); ++row)
      json["results"].push_back(result_of(run.rows, row, settings));
  }
  json["out_of_bounds"] = {{"count", verdict.wrong}, {"okay", verdict.wrong == 0}};
  json["average_bus_bandwidth"] = {
      {"bandwidth", verdict.mean_bandwidth},
      {"okay", verdict.is_fast_enough ? Json(*verdict.is_fast_enough) : Json("unchecked")}};
  json["errors"] = Json::array();
  json["end_time"] = utc_now();
  return text_of(json);
}

}  // namespace

NcclTable::NcclTable(Job& job, const Team& team)
    : job_(job), team_(team), devices_(gather_rows(job.world, own_devices(job, team.site))) {
  job.world.agree([&] { least_mean_ = least_mean_bandwidth(); });
  const NcclSettings& settings = team.settings;
  const auto [headers, library] = team.library.versions();
  const bool by_factor = settings.step_factor > 1;
  std::string text = fmt::format(
      "# nccl-tests version 2.19.6-exastep-{} nccl-headers={} nccl-library={}\n# Collective test starting: {}_perf\n"
      "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: {} "
      "validation: {:d} graph: {} unalign: {}\n#\n# Using devices\n",
      EXASTEP_VERSION, headers, library, job.test.name, settings.threads, settings.gpus, settings.min_bytes,
      team.buffer_bytes, by_factor ? settings.step_factor : settings.step_bytes, by_factor ? "factor" : "bytes",
      settings.warmup, settings.iterations, settings.aggregate, job.settings.check, settings.graph_launches,
      settings.misalignment);
  for (std::size_t row = 0; row < devices_.size(); ++row) {
    const auto number = [&](const char* key) { return std::get<Index>(devices_.at(row, key)); };
    const auto word = [&](const char* key) { return std::get<std::string>(devices_.at(row, key)); };
    text +=
        fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}\n", number("rank"), number("group"),
                    number("pid"), word("hostname"), number("device"), word("device_hex"), word("device_info"));
  }
  constexpr const char* heading =
      "# {0:>10}  {1:>12}  {2:>8}  {3:>6}  {4:>6}  {5:>7}  {6:>6}  {7:>6}  {8:>6}  {5:>7}  {6:>6}  {7:>6}  {8:>6} "
      "{9}\n";
  const bool stamps = settings.prints_timestamps;
  text += fmt::format("#\n#{:62}out-of-place{:23}in-place\n", "", "");
  text += fmt::format(heading, "size", "count", "type", "redop", "root", settings.prints_cpu_time ? "cputime" : "time",
                      "algbw", "busbw", "#wrong", stamps ? "          timestamp" : "");
  text += fmt::format(heading, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "",
                      stamps ? "  %Y-%m-%d %H:%M:%S" : "");
  job.print(text);
}

void NcclTable::print(const Facts& row) const {
  const auto number = [&](const char* key) { return std::get<Index>(value_of(row, key)); };
  const auto word = [&](const char* key) { return std::get<std::string>(value_of(row, key)); };
  std::string text = fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}", number("bytes"), number("count"), word("type"),
                                 word("redop"), number("root"));
  for (const std::string half : {"", "in_place_"}) {
    text += fitted(value_of(row, half + (team_.settings.prints_cpu_time ? "cpu_time_us" : "time_us")), 7);
    for (const char* key : {"algbw_gb_s", "busbw_gb_s", "wrong"}) text += fitted(value_of(row, half + key), 6);
  }
  if (team_.settings.prints_timestamps) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    text += fmt::format("  {:%F %T}", *localtime_r(&now, &local));
  }
  job_.print(text + "\n");
}

void NcclTable::finish() const {
  NcclVerdict verdict;
  double cells = 0;
  for (const Run& run : job_.record.runs) {
    for (std::size_t row = 0; row < run.rows.size(); ++row) {
      for (const std::string half : {"", "in_place_"}) {
        verdict.wrong += static_cast<Index>(number_of(run.rows.at(row, half + "wrong")).value_or(0));
        verdict.mean_bandwidth += number_of(run.rows.at(row, half + "busbw_gb_s")).value_or(0);
        ++cells;
      }
    }
  }
  verdict.mean_bandwidth /= cells;
  std::string judgement;
  if (job_.world.any(least_mean_.has_value())) {
    verdict.is_fast_enough = !job_.world.any(verdict.mean_bandwidth < 0.9 * least_mean_.value_or(0));
    judgement = *verdict.is_fast_enough ? "OK" : "FAILED";
  }
  job_.print(fmt::format(
      "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n# Collective test concluded: {}_perf\n#\n",
      verdict.wrong, verdict.wrong == 0 ? "OK" : "FAILED", verdict.mean_bandwidth, judgement, job_.test.name));
  if (verdict.is_fast_enough == false && !job_.shortfall) {
    job_.shortfall =
        fmt::format("the mean bus bandwidth of {:g} GB/s is below 90% of NCCL_TESTS_MIN_BW", verdict.mean_bandwidth);
  }
  job_.world.on_root([&] {
    if (team_.settings.json)
      write_file(*team_.settings.json, nccl_json(job_, devices_, team_.library.versions().second, verdict));
  });
}

}  // namespace exastep::bench
