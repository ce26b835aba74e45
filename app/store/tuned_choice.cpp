#include "app/store/tuned_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "app/record/json.hpp"
#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "mpi/digest.hpp"

namespace exastep {
namespace {

constexpr std::string_view schema = "exastep.tuned/1";

}  // namespace

std::string TunedChoice::text() const {
  return fmt::format("depth {}{}, split {}{}", depth, tile ? fmt::format(", tile {}", *tile) : "",
                     fmt::join(split, "x"), transport ? ", " + *transport : "");
}

std::filesystem::path tuned_choice_file(const std::string& situation) {
  const auto folder = cache_folder();
  if (!folder) throw InputError("there is no home folder to keep the tuned choice in; set EXASTEP_CACHE_DIR");
  Digest digest;
  digest.add(situation);
  return *folder / "tuned" / (digest.total() + ".json");
}

std::optional<std::string> read_tuned_choice(const std::string& situation) {
  if (!cache_folder()) return std::nullopt;
  const std::ifstream file(tuned_choice_file(situation));
  return file ? std::optional((std::ostringstream() << file.rdbuf()).str()) : std::nullopt;
}

std::optional<TunedChoice> parse_tuned_choice(const std::string& text, const std::string& situation) {
  try {
    const Json json = Json::parse(text);
    if (json.at("schema") != schema || json.at("situation") != situation) return std::nullopt;
    return TunedChoice{json.at("depth"), unless_null<int>(json.at("tile")),
                       unless_null<std::string>(json.at("transport")), json.at("split")};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void write_tuned_choice(const std::string& situation, const TunedChoice& choice) {
  write_file(tuned_choice_file(situation), text_of({{"schema", schema},
                                                    {"situation", situation},
                                                    {"depth", choice.depth},
                                                    {"tile", or_null(choice.tile)},
                                                    {"transport", or_null(choice.transport)},
                                                    {"split", choice.split}}));
}

}  // namespace exastep
