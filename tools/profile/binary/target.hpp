#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace exastep::profile::binary {

/// What a piece of GPU code was compiled for.
struct Target {
  enum class Form { sass, ptx, lto };
  /// Targets such as sm_100f use what a family of GPUs has, and those such as sm_90a what one architecture has.
  enum class Scope { general, family, specific };

  Form form = Form::sass;
  int architecture = 0;  ///< 90 for compute capability 9.0.
  Scope scope = Scope::general;

  /// "sm_90a", "compute_80" or "lto_90"
  [[nodiscard]] std::string name() const;
  /// Whether a GPU of this architecture can run it: SASS as it is, and PTX once the driver has compiled it.
  [[nodiscard]] bool suits(int gpu) const;

  auto operator<=>(const Target&) const = default;
};

/// "sm_90a", "90" or "9.0", as SASS.
std::optional<Target> parse_target(std::string_view text);

}  // namespace exastep::profile::binary
