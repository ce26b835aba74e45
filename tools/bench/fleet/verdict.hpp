#pragma once

#include "tools/bench/fleet/expectations.hpp"

namespace exastep::bench {

/// The checks of an acceptance run, and the hosts that fail them.
class Verdict {
 public:
  /// `hosts` has the name of each rank's.
  Verdict(const Expectations& expected, const std::vector<std::string>& hosts);

  /// `readings` are those of `read_gpus`.
  void judge_gpus(const Table& readings);
  /// Null if there is only one rank.
  void judge_links(const PairSurvey* survey);

  [[nodiscard]] const Table& rows() const { return rows_; }
  [[nodiscard]] const std::set<std::string>& failing_hosts() const { return failing_hosts_; }
  [[nodiscard]] bool passed() const { return passed_; }

 private:
  struct Check {
    std::string name;
    std::string host;  ///< Empty for the whole job.
    std::string subject;
    Value value;
    const char* unit = "";
    Value limit;
    Value fleet_median;
    std::string fault;  ///< Empty if it passed.
    bool ran = true;
  };

  void add(const Check& check);
  void judge_figure(const Table& readings, const std::string& figure);
  void judge_counts(const Table& readings);
  /// A host's links of one kind are judged by the worst.
  void judge_host(const PairSurvey& survey, const std::string& host, int kind, const std::vector<const Pair*>& links);

  const Expectations& expected_;
  const std::vector<std::string>& hosts_;
  Table rows_;
  std::set<std::string> failing_hosts_;
  bool passed_ = true;
};

}  // namespace exastep::bench
