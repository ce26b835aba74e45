#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "equation/field.hpp"
#include "tools/tune/python/object.hpp"

namespace exastep::tune {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// The names that an expression may use.
struct Scope {
  std::vector<std::string> variables{};  ///< Their values come with each evaluation, in this order.
  std::map<std::string, Object> constants{};
};
// NOLINTEND(readability-redundant-member-init)

struct Frame;

/// A Python expression without side effects. No Python runs: only what is parsed here can happen.
class Expression {
 public:
  /// Throws InputError.
  Expression(std::string text, const Scope& scope, Place place);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Which of the variables it reads.
  [[nodiscard]] const std::set<std::size_t>& uses() const { return uses_; }

  /// These throw InputError, which gives the variables' values.
  [[nodiscard]] Object evaluate(std::span<const Object> values = {}) const;
  [[nodiscard]] bool holds(std::span<const Object> values) const { return truth_of(evaluate(values)); }
  [[nodiscard]] double real(std::span<const Object> values = {}) const;
  /// 4.0 counts as whole.
  [[nodiscard]] std::int64_t whole(std::span<const Object> values = {}) const;
  /// Of a constant list.
  [[nodiscard]] std::vector<Value> plain_items() const;

 private:
  template <class Convert>
  auto converted(std::span<const Object> values, Convert convert) const;
  [[noreturn]] void refuse(const std::string& cause, std::span<const Object> values) const;

  std::string text_;
  Place place_;
  std::map<std::size_t, std::string> names_;
  std::set<std::size_t> uses_;
  std::function<Object(Frame&)> code_;
};

}  // namespace exastep::tune
