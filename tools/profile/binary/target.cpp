#include "tools/profile/binary/target.hpp"

#include <fmt/format.h>

#include <array>
#include <regex>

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
  constexpr std::size_t longest = 16;
  const std::string word = lower_case(text.substr(0, longest));
  std::smatch parts;
  if (!std::regex_match(word, parts, std::regex(R"((?:sm_?|compute_)?([1-9]\d?)\.?(\d)([af]?))"))) return std::nullopt;
  Target target{.architecture = std::stoi(parts.str(1) + parts.str(2))};
  if (parts.length(3) > 0) target.scope = parts[3] == "a" ? Target::Scope::specific : Target::Scope::family;
  constexpr int oldest = 30;  // So that "12" is refused, not read as 1.2.
  return target.architecture < oldest ? std::nullopt : std::optional(target);
}

}  // namespace exastep::profile::binary
