#include "cli/tools/wrapped_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep::cli {
namespace fs = std::filesystem;
namespace {

/// A path may be the word, the value in "--in=FILE" or "-iFILE", an item of a list, or a word of a shell's command.
void add_paths_in(const std::string& word, std::set<std::string>& paths) {
  constexpr const char* separators = " \t\n=,:;<>|&()@\"'";
  paths.insert(word);
  if (const std::size_t sign = word.find('='); sign != std::string::npos) paths.insert(word.substr(sign + 1));
  for (std::size_t start = word.find_first_not_of(separators); start != std::string::npos;) {
    const std::size_t end = word.find_first_of(separators, start);
    const std::string part = word.substr(start, end - start);
    paths.insert(part);
    if (part.size() > 2 && part[0] == '-' && part[1] != '-') paths.insert(part.substr(2));
    start = word.find_first_not_of(separators, end);
  }
}

std::optional<fs::path> place_in_path(const std::string& name) {
  std::istringstream folders(environment("PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::path file = fs::path(folder) / name; access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

}  // namespace

std::vector<fs::path> files_of_program(const Words& program) {
  std::set<std::string> paths;
  for (const std::string& word : program) add_paths_in(word, paths);
  paths.erase("");
  std::vector<fs::path> files(paths.begin(), paths.end());
  // Any word may be a program, since the first may be a launcher.
  for (const std::string& word : program) {
    if (const auto file = place_in_path(word)) files.push_back(*file);
  }
  std::error_code closed;
  if (!program.empty() && fs::is_regular_file("/dev/stdin", closed)) files.emplace_back("/dev/stdin");
  return files;
}

void check_outputs_beside(const std::vector<Destination>& outputs, const Words& program) {
  const std::vector<fs::path> files = files_of_program(program);
  check_outputs(outputs, files);
  for (const auto& [flag, path] : outputs) {
    std::error_code unknown;
    if (!path || fs::exists(*path, unknown)) continue;
    const auto is_same = [target = resolved(*path)](const fs::path& file) { return resolved(file) == target; };
    if (std::ranges::none_of(files, is_same)) continue;
    throw InputError(
        fmt::format("{} {}: {} is given this file too; choose another name", flag, path->string(), program.front()));
  }
}

}  // namespace exastep::cli
