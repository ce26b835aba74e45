#include "tools/import/source.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/file_text.hpp"
#include "tools/import/json_source.hpp"
#include "tools/import/logs/log.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep {
namespace {

std::string_view why_no_run(std::string_view text) {
  using logs::contains;
  if (text.find_first_not_of(" \t\r\n") == logs::nowhere) return "it is empty; see whether the job wrote elsewhere";
  if (is_packed(text)) return "it is compressed; unpack it first";
  if (contains(text.substr(0, 4096), {"\0", 1})) return "it is not text in UTF-8; convert it, or name the log itself";
  constexpr std::string_view complaint = "This test requires";
  if (contains(logs::after(text, complaint), complaint)) {
    return "several processes each took itself for the only one; start the program with the launcher of the MPI that "
           "it was built with";
  }
  if (contains(text, complaint))
    return "the program refused its number of processes; start it with as many as it asks for";
  return "it has no title or header of OSU, nccl-tests or rccl-tests, and is no record; give the program's whole "
         "output";
}

}  // namespace

Source read_source(const std::filesystem::path& path) {
  Source source;
  source.path = path;
  source.text = read_bytes(path);
  const std::optional<std::string> converted = from_utf16(source.text);
  std::string_view text = converted ? *converted : source.text;
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) text.remove_prefix(mark.size());

  if (!logs::read_json(text, source)) {
    logs::read_log(text, source);
    if (source.runs.empty()) throw InputError(fmt::format("{}: no run was found: {}", path.string(), why_no_run(text)));
  }
  for (Run& run : source.runs) {
    if (value_of(run.settings, "file") == Value()) run.settings.emplace_back("file", path.string());
  }
  return source;
}

}  // namespace exastep
