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
    TunedChoice choice;
    json.at("depth").get_to(choice.depth);
    json.at("tile").get_to(choice.tile);
    json.at("transport").get_to(choice.transport);
    json.at("split").get_to(choice.split);
    return choice;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void write_tuned_choice(const std::string& situation, const TunedChoice& choice) {
  Json json{{"schema", schema}, {"situation", situation}};
  EXASTEP_ADD_MEMBERS(json, choice, depth, tile, transport, split);
  write_file(tuned_choice_file(situation), text_of(json));
}

}  // namespace exastep
