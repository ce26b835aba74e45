#include "tools/bench/collectives/json.hpp"

#include <fmt/format.h>

#include "app/record/json.hpp"
#include "base/text.hpp"
#include "tools/bench/catalogue.hpp"

namespace exastep::bench {
namespace {

Json result_of(const Table& rows, std::size_t row, const NcclSettings& settings) {
  const auto cell = [&](const std::string& key) { return json_of(rows.at(row, key)); };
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

}  // namespace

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
  if (settings.step_factor > 1)
    json["config"]["step_factor"] = settings.step_factor;
  else
    json["config"]["step_bytes"] = settings.step_bytes;
  for (std::size_t row = 0; row < devices.size(); ++row) {
    Json& device = json["config"]["devices"].emplace_back();
    for (const std::string& key : devices.keys) device[key] = json_of(devices.at(row, key));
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

}  // namespace exastep::bench
