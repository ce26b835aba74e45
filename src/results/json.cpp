#include "results/json.hpp"

#include "base/text.hpp"

namespace exastep {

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
