#include "tools/tune/space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"

namespace exastep::tune {
namespace {

constexpr std::int64_t most_tries = 500'000'000;
constexpr std::size_t most_positions = 400'000'000;

/// Lists one group's valid combinations. A restriction is checked as soon as its parameters have values.
class GroupEnumerator {
 public:
  GroupEnumerator(const Parameters& parameters, const std::vector<std::size_t>& members,
                  const std::vector<Expression>& restrictions, const Place& place)
      : members_(members), place_(place), checks_(members.size()), values_(parameters.size()), row_(members.size()) {
    for (const std::size_t member : members) {
      names_.push_back(parameters[member].name);
      Objects& choices = choices_.emplace_back();
      for (const Value& value : parameters[member].values) choices.push_back(object_of(value));
    }
    for (const Expression& restriction : restrictions) {
      if (restriction.uses().empty()) continue;
      const auto last = std::find(members.begin(), members.end(), *restriction.uses().rbegin());
      if (last != members.end()) checks_[last - members.begin()].push_back(&restriction);
    }
    // Up to the first restriction nothing can be skipped, so that much is known to be too much at once.
    double certain = 1;
    for (std::size_t level = 0; level < members.size(); ++level) {
      certain *= static_cast<double>(choices_[level].size());
      if (!checks_[level].empty()) break;
    }
    if (certain > most_tries) refuse();
  }

  std::vector<int> list() {
    descend(0, nullptr);
    return std::move(rows_);
  }

 private:
  [[noreturn]] void refuse() const {
    place_.refuse(fmt::format("the restrictions tie {} into over {} million combinations; give them fewer values",
                              fmt::join(names_, ", "), most_tries / 1'000'000));
  }

  /// One restriction may guard another, as y != 0 does x % y == 0, so a `failure` counts only if none objects.
  void descend(std::size_t level, const std::exception_ptr& failure) {  // NOLINT(misc-no-recursion): once a parameter
    if (level == members_.size()) {
      if (failure) std::rethrow_exception(failure);
      if (rows_.size() > most_positions) refuse();
      rows_.insert(rows_.end(), row_.begin(), row_.end());
      return;
    }
    for (row_[level] = 0; row_[level] < std::ssize(choices_[level]); ++row_[level]) {
      if (++tries_ > most_tries) refuse();
      values_[members_[level]] = choices_[level][row_[level]];
      std::exception_ptr pending = failure;
      const auto allows = [&](const Expression* restriction) {
        try {
          return restriction->holds(values_);
        } catch (const InputError&) {
          pending = std::current_exception();
          return true;
        }
      };
      if (std::all_of(checks_[level].begin(), checks_[level].end(), allows)) descend(level + 1, pending);
    }
  }

  const std::vector<std::size_t>& members_;
  const Place& place_;
  std::vector<std::string> names_;
  std::vector<Objects> choices_;
  std::vector<std::vector<const Expression*>> checks_;
  Objects values_;
  std::vector<int> row_;
  std::vector<int> rows_;
  std::int64_t tries_ = 0;
};

std::map<std::size_t, std::vector<std::size_t>> tied_groups(std::size_t count,
                                                            const std::vector<Expression>& restrictions) {
  std::vector<std::size_t> leader(count);
  std::iota(leader.begin(), leader.end(), 0);
  for (const Expression& restriction : restrictions) {
    for (const std::size_t used : restriction.uses()) {
      const auto [kept, dropped] = std::minmax({leader[used], leader[*restriction.uses().begin()]});
      std::replace(leader.begin(), leader.end(), dropped, kept);
    }
  }
  std::map<std::size_t, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < count; ++i) groups[leader[i]].push_back(i);
  return groups;
}

}  // namespace

Space::Space(Parameters parameters, const std::vector<Expression>& restrictions, const Place& place)
    : parameters_(std::move(parameters)) {
  for (const Expression& restriction : restrictions) {
    if (restriction.uses().empty() && !restriction.holds({})) size_ = 0;
  }
  for (const auto& [leader, members] : tied_groups(parameters_.size(), restrictions)) {
    const Group& group =
        groups_.emplace_back(Group{members, GroupEnumerator(parameters_, members, restrictions, place).list()});
    if (__builtin_mul_overflow(size_, group.size(), &size_)) {
      place.refuse("there are over 9e18 configurations; give fewer parameters or values");
    }
  }
}

Space::Space(Parameters parameters, std::vector<Config> configs) : parameters_(std::move(parameters)) {
  std::sort(configs.begin(), configs.end());
  configs.erase(std::unique(configs.begin(), configs.end()), configs.end());
  size_ = std::ssize(configs);
  Group& all = groups_.emplace_back(Group{std::vector<std::size_t>(parameters_.size()), {}});
  std::iota(all.members.begin(), all.members.end(), 0);
  for (const Config& config : configs) all.rows.insert(all.rows.end(), config.begin(), config.end());
}

Config Space::at(std::int64_t index) const {
  Config config(parameters_.size());
  for (auto group = groups_.rbegin(); group != groups_.rend(); index /= group->size(), ++group) {
    const std::size_t width = group->members.size();
    for (std::size_t i = 0; i < width; ++i) config[group->members[i]] = group->rows[index % group->size() * width + i];
  }
  return config;
}

std::optional<std::int64_t> Space::index_of(const Config& config) const {
  std::int64_t index = 0;
  for (const Group& group : groups_) {
    const auto order_of = [&](std::int64_t row) {
      const int* positions = &group.rows[row * group.members.size()];
      for (const std::size_t member : group.members) {
        if (const int difference = *positions++ - config[member]; difference != 0) return difference;
      }
      return 0;
    };
    std::int64_t row = 0;
    for (std::int64_t end = group.size(); row < end;) {
      const std::int64_t middle = (row + end) / 2;
      order_of(middle) < 0 ? row = middle + 1 : end = middle;
    }
    if (row == group.size() || order_of(row) != 0) return std::nullopt;
    index = index * group.size() + row;
  }
  return size_ > 0 ? std::optional(index) : std::nullopt;
}

Facts Space::values_of(const Config& config) const {
  Facts values;
  for (std::size_t i = 0; i < config.size(); ++i)
    values.emplace_back(parameters_[i].name, parameters_[i].values[config[i]]);
  return values;
}

std::optional<Config> Space::config_of(const Facts& values) const {
  Config config;
  for (const auto& [name, listed] : parameters_) {
    const Value& wanted = value_of(values, name);
    const auto found =
        std::find_if(listed.begin(), listed.end(), [&](const Value& each) { return same_value(each, wanted); });
    if (found == listed.end()) return std::nullopt;
    config.push_back(found - listed.begin());
  }
  return config;
}

std::string Space::text_of(const Config& config) const {
  Facts shown;
  for (std::size_t i = 0; i < config.size(); ++i) {
    const auto& [name, values] = parameters_[i];
    if (values.size() > 1 || size_ == 1) shown.emplace_back(name, values[config[i]]);
  }
  return facts_text(shown);
}

std::string facts_text(const Facts& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value_text(value));
  return text;
}

Objects objects_of(const Facts& values) {
  Objects objects;
  for (const auto& [name, value] : values) objects.push_back(object_of(value));
  return objects;
}

std::vector<std::string> names_of(const Parameters& parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

bool same_value(const Value& one, const Value& other) {
  return one.index() == other.index() ? one == other : compare(Operation::equal, object_of(one), object_of(other));
}

}  // namespace exastep::tune
