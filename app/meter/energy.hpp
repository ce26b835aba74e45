#pragma once

#include <optional>
#include <string>

namespace exastep {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// Joules with their uncertainty, or why there are none.
struct Energy {
  std::optional<double> joules{};
  std::optional<double> uncertainty{};
  std::string reason{};

  /// A sum is known only if all its parts are.
  Energy& operator+=(const Energy& more) {
    if (joules && more.joules) {
      *joules += *more.joules;
      *uncertainty += *more.uncertainty;
    } else if (joules) {
      *this = more;
    }
    return *this;
  }

  /// "512.3 J ± 4.1", or the reason.
  [[nodiscard]] std::string text() const;
};
// NOLINTEND(readability-redundant-member-init)

/// That of all of a job's ranks.
struct JobEnergy {
  Energy energy;
  std::string source;  ///< "nvml" or "rapl"
};

}  // namespace exastep
