#include <cmath>

#include "app/record/json.hpp"
#include "tools/profile/trace/accounting.hpp"
#include "tools/profile/trace/outcome.hpp"

namespace exastep::profile::trace {

/// NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE for Json. Before 3.12 it would compile the whole library again for a second type.
#define BOTH_WAYS(Type, ...)                                           \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {   \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)                 \
  }                                                                    \
  void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) { \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)               \
  }

// NOLINTBEGIN(misc-use-internal-linkage): the library finds them by their arguments' namespace
BOTH_WAYS(Gpu, name, uuid)
BOTH_WAYS(Loss, ns, count, before, after, range)
BOTH_WAYS(Strip::Row, name, percent)
BOTH_WAYS(Strip, start_ns, step_ns, rows)
BOTH_WAYS(Account, rank, device, gpu, has_loop, span_ns, judged_ns, compute_ns, work_ns, losses, kernels,
          kernels_in_graphs, waits, waits_for_nothing, copy_bytes, copy_ns, pageable_bytes, pageable_ns,
          communication_ns, product_ns, overview, detail)
BOTH_WAYS(Tally, count, total_ns, longest_ns)
BOTH_WAYS(Summary, accounts, kernels, copies, calls, ranges, warnings, traces)
BOTH_WAYS(RankReport, status, failure, summary)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::size_t most_names = 1000;

Json tallies_json(const Tallies& tallies, const char* count_key) {
  Json list = Json::array();
  for (const auto* entry : by_time(tallies, most_names)) {
    const auto& [name, tally] = *entry;
    list.push_back({{"name", name},
                    {count_key, tally.count},
                    {"duration_ns", std::round(tally.mean_ns())},
                    {"total_ns", std::round(tally.total_ns)}});
  }
  return list;
}

Json account_json(const Account& account) {
  constexpr std::array<const char*, cause_count> keys{"host_work_ns",   "launches_ns", "pageable_ns",      "waits_ns",
                                                      "allocations_ns", "copies_ns",   "communication_ns", "other_ns"};
  const bool has_gpu = account.device >= 0;
  Json json{{"rank", account.rank},
            {"device", has_gpu ? Json(account.device) : Json()},
            {"name", Json(null_if_empty(account.gpu.name))},
            {"span_ns", account.span_ns},
            {"judged_ns", account.judged_ns},
            {"compute_ns", account.compute_ns}};
  for (std::size_t i = 0; i < cause_count; ++i) {
    const bool is_known = has_gpu || static_cast<Cause>(i) >= Cause::communication;
    json[keys.at(i)] = is_known ? Json(account.losses.at(i).ns) : Json();
  }
  return json;
}

Json strip_json(const Strip& strip, std::int64_t origin_ns) {
  Json rows = Json::array();
  for (const Strip::Row& row : strip.rows) rows.push_back({{"name", row.name}, {"busy_percent", row.percent}});
  return {{"start_ns", strip.start_ns - origin_ns}, {"step_ns", strip.step_ns}, {"rows", rows}};
}

Json timeline_json(const Summary& summary) {
  const Account* busiest = summary.busiest();
  if (busiest == nullptr) return nullptr;
  Json gpus = Json::array();
  for (const Account& account : summary.accounts) gpus.push_back(account_json(account));
  const Strip overview = joint_overview(summary);
  return {{"gpus", gpus},
          {"busiest", busiest - summary.accounts.data()},
          {"overview", strip_json(overview, overview.start_ns)},
          {"detail", strip_json(busiest->detail, overview.start_ns)}};
}

}  // namespace

std::string outcome_record(const Summary& summary, const Verdict& verdict, const std::vector<std::string>& command,
                           Machine machine, std::optional<int> exit_status) {
  const Account* busiest = summary.busiest();
  if (busiest != nullptr && !busiest->gpu.name.empty()) machine.gpu = busiest->gpu.name;
  machine.ranks = std::max(1, static_cast<int>(summary.count_ranks()));
  Json kernels = tallies_json(summary.kernels, "launches");
  for (Json& kernel : kernels) {
    const auto own = verdict.of_kernels.find(kernel["name"].get<std::string>());
    kernel["findings"] = findings_json(own == verdict.of_kernels.end() ? Findings() : own->second);
  }
  Json record = record_head("profile", command, machine);
  record.update({{"exit_status", exit_status},
                 {"traces", summary.traces},
                 {"warnings", summary.warnings},
                 {"judged_ns", std::round(verdict.whole_ns)},
                 {"findings", findings_json(verdict.findings)},
                 {"kernels", kernels},
                 {"copies", tallies_json(summary.copies, "count")},
                 {"calls", tallies_json(summary.calls, "count")},
                 {"ranges", tallies_json(summary.ranges, "count")},
                 {"timeline", timeline_json(summary)}});
  return text_of(record);
}

std::string packed(const RankReport& report) { return text_of(Json(report)); }

RankReport unpacked(const std::string& bytes) { return Json::parse(bytes).get<RankReport>(); }

}  // namespace exastep::profile::trace
