#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <vector>

namespace exastep {

/// Named numbers. Whole numbers stay exact up to 2^53.
using SavedNumbers = std::map<std::string, std::vector<double>>;

/// Saves or restores an object's members, so that the object lists them once for both.
class SavedState {
 public:
  enum class Mode { save, restore };

  SavedState(Mode mode, SavedNumbers& numbers) : mode_(mode), numbers_(numbers) {}

  /// A name that was not saved leaves its member as it is, so later releases may add some.
  template <class Number>
  void keep(const std::string& name, std::vector<Number>& members) {
    if (mode_ == Mode::save) {
      numbers_[name].assign(members.begin(), members.end());
    } else if (const auto found = numbers_.find(name); found != numbers_.end()) {
      members.assign(found->second.begin(), found->second.end());
    }
  }

  template <class Number>
  requires std::is_arithmetic_v<Number>
  void keep(const std::string& name, Number& member) {
    std::vector<double> one{static_cast<double>(member)};
    keep(name, one);
    member = static_cast<Number>(one.at(0));
  }

 private:
  Mode mode_;
  SavedNumbers& numbers_;
};

}  // namespace exastep
