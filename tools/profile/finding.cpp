#include "tools/profile/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/record/json.hpp"

namespace exastep::profile {

void rank(Findings& findings) {
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& one, const Finding& other) { return one.saving_ns > other.saving_ns; });
}

std::string findings_text(const Findings& findings, double whole_ns) {
  std::string text;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = findings[i];
    text += fmt::format("  {}. {}", i + 1, finding.rule);
    if (finding.saving_ns > 0 && whole_ns > 0) {
      text += fmt::format(": could save up to {} ({:.0f}%)", nanoseconds_text(finding.saving_ns),
                          100 * finding.saving_ns / whole_ns);
    }
    text += fmt::format("\n     {}\n     Try: {}\n", finding.cause, finding.advice);
  }
  return text;
}

Json findings_json(const Findings& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"rule", finding.rule},
                    {"saving_ns", std::round(finding.saving_ns)},
                    {"evidence", Json(finding.evidence)},
                    {"cause", finding.cause},
                    {"advice", finding.advice}});
  }
  return list;
}

}  // namespace exastep::profile
