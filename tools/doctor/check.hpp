#pragma once

#include <array>
#include <functional>
#include <string>

namespace exastep::doctor {

struct Check {
  /// What is absent is no fault: a machine need not have a GPU.
  enum class Status { ok, absent, warning, failed };

  std::string subject;
  Status status = Status::ok;
  std::string text;  ///< What was found; for any but `ok` also the remedy.
};

constexpr const char* name_of(Check::Status status) {
  return std::array{"ok", "absent", "warning", "failed"}[static_cast<int>(status)];
}

/// Gets each check as soon as it is done, alike on every rank.
using Reporter = std::function<void(const Check&)>;

}  // namespace exastep::doctor
