#pragma once

#include <cstdint>
#include <optional>

#include "tools/tune/python/expression.hpp"

namespace exastep::tune {

struct Parameter {
  std::string name;
  std::vector<Value> values;
};

using Parameters = std::vector<Parameter>;

/// A configuration: for each parameter, the position of its value.
using Config = std::vector<int>;

constexpr std::size_t most_parameters = 256;

/// The valid configurations, numbered from 0. Parameters that no restriction ties together are listed apart, so the
/// memory grows with the sum of the groups' sizes, not with their product.
class Space {
 public:
  /// The restrictions' variables are the parameters. Throws InputError past a limit, or if a restriction cannot be
  /// evaluated for a configuration that the others allow.
  Space(Parameters parameters, const std::vector<Expression>& restrictions, const Place& place);
  /// Exactly these configurations.
  Space(Parameters parameters, std::vector<Config> configs);

  [[nodiscard]] const Parameters& parameters() const { return parameters_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Config at(std::int64_t index) const;
  [[nodiscard]] std::optional<std::int64_t> index_of(const Config& config) const;

  [[nodiscard]] Facts values_of(const Config& config) const;
  /// Nothing if a parameter is missing, or has a value that is not listed.
  [[nodiscard]] std::optional<Config> config_of(const Facts& values) const;
  /// Without the parameters that have one value.
  [[nodiscard]] std::string text_of(const Config& config) const;

 private:
  struct Group {
    std::vector<std::size_t> members;
    std::vector<int> rows;  ///< The members' positions in each valid combination, in ascending order.

    [[nodiscard]] std::int64_t size() const { return std::ssize(rows) / std::ssize(members); }
  };

  Parameters parameters_;
  std::vector<Group> groups_;
  std::int64_t size_ = 1;
};

/// "block_size_x=128 type=f16"
std::string facts_text(const Facts& values);

/// For expressions.
Objects objects_of(const Facts& values);
std::vector<std::string> names_of(const Parameters& parameters);

/// Equal as in Python, where 2 is 2.0.
bool same_value(const Value& one, const Value& other);

}  // namespace exastep::tune
