#include "app/record/json.hpp"
#include "tools/profile/check/sanitizer.hpp"

namespace exastep::profile::check {
namespace {

Json evidence_of(const Fault& fault) {
  const auto line_of = [](const Place& place) { return place.line > 0 ? Json(place.line) : Json(); };
  const Place other = fault.other.value_or(Place());
  return {{"file", Json(null_if_empty(fault.place.file))},
          {"line", line_of(fault.place)},
          {"function", fault.place.function},
          {"other_file", Json(null_if_empty(other.file))},
          {"other_line", line_of(other)},
          {"reports", fault.reports}};
}

}  // namespace

std::string faults_record(const Faults& faults, const std::string& tool, const std::vector<std::string>& command,
                          const Machine& machine, int exit_status) {
  Json findings = Json::array();
  for (const Fault& fault : faults.ranked()) {
    findings.push_back({{"rule", fault.rule},
                        {"place", fault.where()},
                        {"ranks", fault.ranks.empty() ? Json() : Json(fault.ranks)},
                        {"evidence", evidence_of(fault)},
                        {"cause", fault.example},
                        {"advice", fault.advice}});
  }
  Json record = record_head("profile", command, machine);
  record.update({{"tool", tool},
                 {"exit_status", exit_status},
                 {"warnings", faults.warnings},
                 {"findings", findings},
                 {"kernels", Json::array()}});
  return text_of(record);
}

}  // namespace exastep::profile::check
