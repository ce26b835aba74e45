#include "tools/tune/python/object.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>

namespace exastep::tune {
namespace {

using Whole = std::int64_t;

[[noreturn]] void refuse_kind(const Object& object, const char* wanted) {
  constexpr std::array kinds{"None", "a truth value", "a whole number", "a number with a fraction", "text", "a list"};
  throw PythonError(fmt::format("{} stands where {} is needed", kinds.at(object.index()), wanted));
}

[[noreturn]] void overflow() { throw PythonError("a whole number does not fit 64 bits"); }

bool is_whole(const Object& object) {
  return std::holds_alternative<Whole>(object) || std::holds_alternative<bool>(object);
}

bool is_number(const Object& object) { return is_whole(object) || std::holds_alternative<double>(object); }

Whole product_of(Whole left, Whole right) {
  Whole product = 0;
  if (__builtin_mul_overflow(left, right, &product)) overflow();
  return product;
}

Whole power_of(Whole base, Whole exponent) {
  Whole power = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = product_of(power, base);
    if (exponent > 1) base = product_of(base, base);
  }
  return power;
}

Whole apply_whole(Operator op, Whole left, Whole right) {
  Whole result = 0;
  switch (op) {
    case Operator::add:
      if (__builtin_add_overflow(left, right, &result)) overflow();
      return result;
    case Operator::subtract:
      if (__builtin_sub_overflow(left, right, &result)) overflow();
      return result;
    case Operator::floor_divide:
    case Operator::modulo: {
      if (right == -1) return op == Operator::modulo ? 0 : product_of(left, -1);
      // Python rounds the quotient down, and gives the remainder the divisor's sign.
      const bool turns = left % right != 0 && (left < 0) != (right < 0);
      if (op == Operator::modulo) return left % right + (turns ? right : 0);
      return left / right - (turns ? 1 : 0);
    }
    case Operator::power:
      return power_of(left, right);
    case Operator::left:
      return left == 0 ? 0 : product_of(left, power_of(2, right));
    case Operator::right:
      return left >> std::min<Whole>(right, 63);
    case Operator::both:
      return left & right;
    case Operator::either:
      return left | right;
    case Operator::differ:
      return left ^ right;
    default:
      return product_of(left, right);
  }
}

double apply_real(Operator op, double left, double right) {
  if (op == Operator::add) return left + right;
  if (op == Operator::subtract) return left - right;
  if (op == Operator::multiply) return left * right;
  if (op == Operator::divide) return left / right;
  if (op == Operator::power) {
    const double power = std::pow(left, right);
    if (!std::isfinite(power)) throw PythonError(fmt::format("{} ** {} is no finite real number", left, right));
    return power;
  }
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  return op == Operator::modulo ? remainder : std::round((left - remainder) / right);
}

Object apply_to_list(Operator op, const Objects& items, const Object& other) {
  const auto copies = op == Operator::multiply ? std::max<Whole>(whole_of(other), 0) : 1;
  if (product_of(std::ssize(items), copies) > longest_list) throw PythonError("a list has over a million items");
  Objects joined;
  for (Whole i = 0; i < copies && !items.empty(); ++i) joined.insert(joined.end(), items.begin(), items.end());
  if (op == Operator::add) joined.insert(joined.end(), items_of(other).begin(), items_of(other).end());
  return list_of(std::move(joined));
}

std::partial_ordering order_of(const Object& left, const Object& right) {
  if (is_whole(left) && is_whole(right)) return whole_of(left) <=> whole_of(right);
  if (is_number(left) && is_number(right)) return real_of(left) <=> real_of(right);
  if (left.index() != right.index()) return std::partial_ordering::unordered;
  if (const auto* text = std::get_if<std::string>(&left)) return *text <=> std::get<std::string>(right);
  if (std::holds_alternative<std::monostate>(left)) return std::partial_ordering::equivalent;
  const Objects& one = items_of(left);
  const Objects& other = items_of(right);
  return std::lexicographical_compare_three_way(one.begin(), one.end(), other.begin(), other.end(), order_of);
}

bool holds(const Object& whole, const Object& part) {
  if (const auto* text = std::get_if<std::string>(&whole)) {
    if (!std::holds_alternative<std::string>(part)) refuse_kind(part, "text");
    return text->find(std::get<std::string>(part)) != std::string::npos;
  }
  const Objects& items = items_of(whole);
  return std::any_of(items.begin(), items.end(), [&](const Object& item) { return std::is_eq(order_of(item, part)); });
}

}  // namespace

Object apply(Operator op, const Object& left, const Object& right) {
  if (op == Operator::add || op == Operator::multiply) {
    if (std::holds_alternative<List>(left)) return apply_to_list(op, items_of(left), right);
    if (op == Operator::multiply && std::holds_alternative<List>(right))
      return apply_to_list(op, items_of(right), left);
  }
  const bool divides = op == Operator::divide || op == Operator::floor_divide || op == Operator::modulo;
  if (divides && real_of(right) == 0) throw PythonError("it divides by zero");
  if ((op == Operator::left || op == Operator::right) && whole_of(right) < 0) throw PythonError("a shift is negative");
  const bool gives_real = op == Operator::divide || (op == Operator::power && real_of(right) < 0);
  if (op >= Operator::left || (is_whole(left) && is_whole(right) && !gives_real)) {
    return apply_whole(op, whole_of(left), whole_of(right));
  }
  return apply_real(op, real_of(left), real_of(right));
}

bool compare(Comparison how, const Object& left, const Object& right) {
  if (how == Comparison::in || how == Comparison::not_in) return holds(right, left) == (how == Comparison::in);
  const std::partial_ordering order = order_of(left, right);
  if (how == Comparison::equal || how == Comparison::unequal) return std::is_eq(order) == (how == Comparison::equal);
  if (is_number(left) != is_number(right)) refuse_kind(is_number(left) ? right : left, "a number");
  if (how == Comparison::less) return std::is_lt(order);
  if (how == Comparison::at_most) return std::is_lteq(order);
  return how == Comparison::greater ? std::is_gt(order) : std::is_gteq(order);
}

bool truth_of(const Object& object) {
  if (is_number(object)) return real_of(object) != 0;
  if (const auto* text = std::get_if<std::string>(&object)) return !text->empty();
  return std::holds_alternative<List>(object) && !items_of(object).empty();
}

double real_of(const Object& object) {
  if (const auto* real = std::get_if<double>(&object)) return *real;
  if (!is_whole(object)) refuse_kind(object, "a number");
  return static_cast<double>(whole_of(object));
}

std::int64_t whole_of(const Object& object) {
  if (const auto* whole = std::get_if<Whole>(&object)) return *whole;
  if (const auto* truth = std::get_if<bool>(&object)) return *truth ? 1 : 0;
  refuse_kind(object, "a whole number");
}

std::int64_t exactly_whole(double real) {
  if (real != std::floor(real)) throw PythonError(fmt::format("{} is not a whole number", real));
  if (std::abs(real) >= 0x1p63) overflow();
  return static_cast<Whole>(real);
}

const Objects& items_of(const Object& object) {
  if (!std::holds_alternative<List>(object)) refuse_kind(object, "a list");
  return *std::get<List>(object);
}

Object list_of(Objects items) {
  if (std::ssize(items) > longest_list) throw PythonError("a list has over a million items");
  return std::make_shared<const Objects>(std::move(items));
}

Object object_of(const Value& value) {
  return std::visit([](const auto& held) { return Object(held); }, value);
}

Value plain_value(const Object& object) {
  if (const auto* text = std::get_if<std::string>(&object)) return *text;
  if (const auto* truth = std::get_if<bool>(&object)) return *truth;
  if (is_whole(object)) return whole_of(object);
  if (!is_number(object)) refuse_kind(object, "a number or text");
  if (!std::isfinite(real_of(object))) throw PythonError("a number is not finite");
  return real_of(object);
}

}  // namespace exastep::tune
