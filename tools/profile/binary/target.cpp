#include "tools/profile/binary/target.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"

namespace exastep::profile::binary {
namespace {

/// A family is a major version, but for 10.1, which CUDA 13 renamed 11.0.
int renamed(int architecture) { return architecture == 101 ? 110 : architecture; }

}  // namespace

std::string Target::name() const {
  return fmt::format("{}_{}{}", std::array{"sm", "compute", "lto"}.at(static_cast<std::size_t>(form)), architecture,
                     std::array{"", "f", "a"}.at(static_cast<std::size_t>(scope)));
}

bool Target::suits(int gpu) const {
  const int own = renamed(architecture);
  const int other = renamed(gpu);
  if (form == Form::lto || other < own) return false;
  if (scope == Scope::specific) return other == own;
  return other / 10 == own / 10 || (form == Form::ptx && scope == Scope::general);
}

std::optional<Target> parse_target(std::string_view text) {
  constexpr int oldest = 30;  // So that "12" is refused, not read as 1.2.
  std::string word = lower_case(text);
  for (const std::string_view prefix : {"compute_", "sm_", "sm"}) {
    if (word.starts_with(prefix)) word.erase(0, prefix.size());
  }
  Target target;
  if (word.ends_with('a') || word.ends_with('f')) {
    target.scope = word.ends_with('a') ? Target::Scope::specific : Target::Scope::family;
    word.pop_back();
  }
  if (word.size() > 2 && word[word.size() - 2] == '.') word.erase(word.size() - 2, 1);
  if (word.empty() || word.size() > 3 || word.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  target.architecture = std::stoi(word);
  return target.architecture < oldest ? std::nullopt : std::optional(target);
}

}  // namespace exastep::profile::binary
