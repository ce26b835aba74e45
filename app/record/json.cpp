#include "app/record/json.hpp"

#include "base/text.hpp"

namespace exastep {

Json json_of(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return *whole;
  return or_null(number_of(value));
}

Json json_of(const Facts& facts) {
  Json object = Json::object();
  for (const auto& [key, value] : facts) object[key] = json_of(value);
  return object;
}

Json json_of(const JobEnergy& energy) {
  return {{"joules", or_null(energy.energy.joules)},
          {"joules_uncertainty", or_null(energy.energy.uncertainty)},
          {"joules_source", json_of(null_if_empty(energy.source))},
          {"joules_reason", json_of(null_if_empty(energy.energy.reason))}};
}

Json record_head(std::string_view kind, const std::vector<std::string>& command, const Machine& machine) {
  return {{"schema", record_schema},
          {"kind", kind},
          {"version", EXASTEP_VERSION},
          {"command", command},
          {"ended", utc_now()},
          {"machine",
           {{"cpu", or_null(machine.cpu)},
            {"gpu", or_null(machine.gpu)},
            {"driver", or_null(machine.driver)},
            {"mpi", machine.mpi},
            {"container", or_null(machine.container)},
            {"container_digest", or_null(machine.container_digest)},
            {"ranks", machine.ranks}}}};
}

std::string text_of(const Json& record) { return record.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace exastep
