#include "bench/fleet/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace exastep::bench {
namespace {

std::string text_at(const Table& table, std::size_t row, std::string_view key) {
  const auto* text = std::get_if<std::string>(&table.at(row, key));
  return text == nullptr ? "" : *text;
}

Value or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

/// Of two middle values, the higher.
double upper_median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Verdict::Verdict(const Expectations& expected, const std::vector<std::string>& hosts)
    : expected_(expected), hosts_(hosts) {
  const Index found = std::ssize(std::set(hosts.begin(), hosts.end()));
  const bool fits = expected.hosts.value_or(found) == found;
  add({"hosts",
       "",
       "the job",
       found,
       "",
       known(expected.hosts),
       {},
       fits ? "" : fmt::format("{} hosts are expected, but it has {}", *expected.hosts, found)});
}

void Verdict::add(const Check& check) {
  const bool fails = check.ran && !check.fault.empty();
  rows_.add({{"check", check.name},
             {"host", or_null(check.host)},
             {"subject", check.subject},
             {"value", check.value},
             {"unit", or_null(check.unit)},
             {"limit", check.limit},
             {"fleet_median", check.fleet_median},
             {"passed", check.ran ? Value(!fails) : Value()},
             {"reason", or_null(check.fault)}});
  passed_ = passed_ && !fails;
  if (fails && !check.host.empty()) failing_hosts_.insert(check.host);
}

void Verdict::judge_counts(const Table& readings) {
  std::map<std::string, Index> gpus_on;
  for (const std::string& host : hosts_) gpus_on[host] = 0;
  for (std::size_t row = 0; row < readings.size(); ++row) {
    if (text_at(readings, row, "check") == "results") ++gpus_on[text_at(readings, row, "host")];
  }
  std::vector<double> counts;
  counts.reserve(gpus_on.size());
  for (const auto& [host, count] : gpus_on) counts.push_back(static_cast<double>(count));
  const auto usual = static_cast<Index>(upper_median(counts));
  const Index wanted = expected_.gpus_on_a_host.value_or(std::max<Index>(usual, expected_.needs_gpus ? 1 : 0));
  for (const auto& [host, count] : gpus_on) {
    const bool fits = expected_.gpus_on_a_host ? count == wanted : count >= wanted;
    add({"gpu_count", host, "its GPUs", count, "", wanted, usual,
         fits ? "" : fmt::format("the ranks see {}, not {}", count, wanted)});
  }
}

void Verdict::judge_figure(const Table& readings, const std::string& figure) {
  std::vector<std::size_t> rows;
  std::vector<double> values;
  for (std::size_t row = 0; row < readings.size(); ++row) {
    if (text_at(readings, row, "check") != figure) continue;
    rows.push_back(row);
    values.push_back(number_of(readings.at(row, "value")).value_or(0));
  }
  const auto stated = expected_.least_gb_s.find(figure);
  const bool is_stated = stated != expected_.least_gb_s.end();
  if (rows.empty()) {
    if (is_stated)
      add({figure,
           "",
           "the job",
           {},
           "GB/s",
           stated->second,
           {},
           "a limit is stated, but no rank sees the GPUs to measure it"});
    return;
  }
  const double median = upper_median(values);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::string fault;
    if (values[i] < (1 - expected_.tolerance) * median)
      fault = fmt::format("{:.4g} GB/s is far below the fleet's median of {:.4g}", values[i], median);
    if (is_stated && values[i] < stated->second)
      fault = fmt::format("{:.4g} GB/s is below the limit of {:g}", values[i], stated->second);
    add({figure, text_at(readings, rows[i], "host"), text_at(readings, rows[i], "subject"), values[i], "GB/s",
         is_stated ? Value(stated->second) : Value(), median, fault});
  }
}

void Verdict::judge_gpus(const Table& readings) {
  judge_counts(readings);
  for (const char* figure : gpu_figures) judge_figure(readings, figure);
  for (std::size_t row = 0; row < readings.size(); ++row) {
    Check check{text_at(readings, row, "check"), text_at(readings, row, "host"), text_at(readings, row, "subject"),
                readings.at(row, "value")};
    if (std::find(gpu_figures.begin(), gpu_figures.end(), check.name) != gpu_figures.end()) continue;
    check.fault = text_at(readings, row, "fault");
    if (check.name == "gpu_name" && expected_.gpu_name) {
      const std::string name = text_at(readings, row, "value");
      check.limit = *expected_.gpu_name;
      if (lower_case(name).find(lower_case(*expected_.gpu_name)) == std::string::npos)
        check.fault = fmt::format("it is {}, not {}", name, *expected_.gpu_name);
    }
    if (check.name == "throttling") {
      if (expected_.allows_throttling) check.fault.clear();
      check.ran = check.value != Value();
      if (!check.ran) check.fault = "NVML does not tell";
    }
    add(check);
  }
}

void Verdict::judge_link(const PairSurvey& survey, const Pair& pair, const std::set<std::string>& slow_hosts) {
  // A slow host explains its links, so their other ends are not blamed.
  const bool blames_b = slow_hosts.contains(hosts_[pair.b]) && !slow_hosts.contains(hosts_[pair.a]);
  const std::string& host = hosts_[blames_b ? pair.b : pair.a];
  const std::string subject = fmt::format("ranks {} ({}) and {} ({})", pair.a, hosts_[pair.a], pair.b, hosts_[pair.b]);
  const LinkLimits& limits = survey.limits_for(pair);
  const LinkLimits& median = *survey.medians().at(survey.kind_of(pair));
  const bool is_narrow = pair.bandwidth_mb_s < limits.bandwidth_mb_s;
  const bool is_late = pair.latency_us > limits.latency_us;
  add({"link_bandwidth", host, subject, pair.bandwidth_mb_s, "MB/s", limits.bandwidth_mb_s, median.bandwidth_mb_s,
       is_narrow ? fmt::format("{:.2f} MB/s is below {:.2f}", pair.bandwidth_mb_s, limits.bandwidth_mb_s) : ""});
  add({"link_latency", host, subject, pair.latency_us, "us", limits.latency_us, median.latency_us,
       is_late ? fmt::format("{:.2f} us is above {:.2f}", pair.latency_us, limits.latency_us) : ""});
  if (!pair.valid) add({"link_results", host, subject, {}, "", {}, {}, "data arrived wrong"});
  if (!pair.valid || (pair.slow && !slow_hosts.contains(host))) {
    for (const int rank : {pair.a, pair.b}) failing_hosts_.insert(hosts_[rank]);
  }
}

void Verdict::judge_links(const PairSurvey* survey) {
  for (int kind = 0; kind < 2; ++kind) {
    if (!expected_.links.at(kind) || (survey != nullptr && survey->medians().at(kind))) continue;
    add({"links",
         "",
         "the job",
         {},
         "",
         {},
         {},
         fmt::format("limits are stated for links {}, but no two ranks have one",
                     kind == 0 ? "within a host" : "between hosts")});
  }
  if (survey == nullptr) return;
  const std::set<std::string> slow_hosts = survey->slow_hosts();
  for (const Pair& pair : survey->pairs()) judge_link(*survey, pair, slow_hosts);
}

}  // namespace exastep::bench
