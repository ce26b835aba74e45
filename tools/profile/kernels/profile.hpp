#pragma once

#include "tools/profile/kernels/diagnosis.hpp"
#include "tools/profile/kernels/export.hpp"

namespace exastep::profile::ncu {

struct ProfiledLaunch {
  KernelLaunch launch;
  Diagnosis diagnosis;
  std::size_t source = 0;
  /// Of the launches in one source that share a name, a grid and a block, the one of median duration stands for all.
  /// It has their number here, and the others have 0.
  std::size_t stands_for = 0;

  [[nodiscard]] double duration_ns() const { return launch[Metric::duration]; }
};

/// The launches of one or more exports, in their order.
struct KernelProfile {
  std::vector<std::string> sources;  ///< Files or ranks.
  std::vector<ProfiledLaunch> launches;
  std::vector<std::string> warnings;

  void add(const std::string& source, Export from);
  /// Those that stand for others, with the most time first.
  [[nodiscard]] std::vector<std::size_t> representatives() const;
};

/// A kernel of the first source and its counterpart in the second, as places in `launches`.
struct Change {
  std::optional<std::size_t> before;
  std::optional<std::size_t> after;
};

/// Pairs kernels by name and shape, then by name, then by name without arguments. If one is then left on each side, it
/// was renamed.
std::vector<Change> changes_in(const KernelProfile& profile);

/// The rules that fire in `one` and not in `other`, although they could be judged there.
std::vector<std::string> rules_only_in(const Diagnosis& one, const Diagnosis& other);

/// The figures that a comparison shows and a record keeps, by their keys. They may be unknown.
std::vector<std::pair<const char*, double>> key_figures(const KernelLaunch& launch);

std::string profile_text(const KernelProfile& profile, std::size_t top);
std::string changes_text(const KernelProfile& profile, const std::vector<Change>& changes, std::size_t top);

}  // namespace exastep::profile::ncu
