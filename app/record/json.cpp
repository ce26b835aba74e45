#include "app/record/json.hpp"

#include "base/text.hpp"

void nlohmann::adl_serializer<exastep::Value>::to_json(ordered_json& json, const exastep::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    json = *text;
  } else if (const auto* truth = std::get_if<bool>(&value)) {
    json = *truth;
  } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    json = *whole;
  } else {
    json = exastep::number_of(value);
  }
}

void nlohmann::adl_serializer<exastep::Facts>::to_json(ordered_json& json, const exastep::Facts& facts) {
  json = ordered_json::object();
  for (const auto& [key, value] : facts) json[key] = value;
}

namespace exastep {

void to_json(Json& json, const JobEnergy& energy) {
  json = {{"joules", energy.energy.joules},
          {"joules_uncertainty", energy.energy.uncertainty},
          {"joules_source", null_if_empty(energy.source)},
          {"joules_reason", null_if_empty(energy.energy.reason)}};
}

Json record_head(std::string_view kind, const std::vector<std::string>& command, const Machine& machine) {
  Json head{{"schema", record_schema},
            {"kind", kind},
            {"version", EXASTEP_VERSION},
            {"command", command},
            {"ended", utc_now()}};
  EXASTEP_ADD_MEMBERS(head["machine"], machine, cpu, gpu, driver, mpi, container, container_digest, ranks);
  return head;
}

std::string text_of(const Json& record) { return record.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"; }

std::string compact_text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace exastep
