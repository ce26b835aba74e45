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
  throw ExpressionError(fmt::format("{} stands where {} is needed", kinds.at(object.index()), wanted));
}

[[noreturn]] void overflow() { throw ExpressionError("a whole number does not fit 64 bits"); }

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

Whole apply_whole(Operation op, Whole left, Whole right) {
  Whole result = 0;
  switch (op) {
    case Operation::add:
      if (__builtin_add_overflow(left, right, &result)) overflow();
      return result;
    case Operation::subtract:
      if (__builtin_sub_overflow(left, right, &result)) overflow();
      return result;
    case Operation::floor_divide:
    case Operation::modulo: {
      if (right == -1) return op == Operation::modulo ? 0 : product_of(left, -1);
      // Python rounds the quotient down, and gives the remainder the divisor's sign.
      const bool turns = left % right != 0 && (left < 0) != (right < 0);
      if (op == Operation::modulo) return left % right + (turns ? right : 0);
      return left / right - (turns ? 1 : 0);
    }
    case Operation::power:
      return power_of(left, right);
    case Operation::shift_left:
      return left == 0 ? 0 : product_of(left, power_of(2, right));
    case Operation::shift_right:
      return left >> std::min<Whole>(right, 63);
    case Operation::bit_and:
      return left & right;
    case Operation::bit_or:
      return left | right;
    case Operation::bit_xor:
      return left ^ right;
    default:
      return product_of(left, right);
  }
}

double apply_real(Operation op, double left, double right) {
  if (op == Operation::add) return left + right;
  if (op == Operation::subtract) return left - right;
  if (op == Operation::multiply) return left * right;
  if (op == Operation::divide) return left / right;
  if (op == Operation::power) {
    const double power = std::pow(left, right);
    if (!std::isfinite(power)) throw ExpressionError(fmt::format("{} ** {} is no finite real number", left, right));
    return power;
  }
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  return op == Operation::modulo ? remainder : std::round((left - remainder) / right);
}

Object apply_to_list(Operation op, const Objects& items, const Object& other) {
  const auto copies = op == Operation::multiply ? std::max<Whole>(whole_of(other), 0) : 1;
  if (product_of(std::ssize(items), copies) > longest_list) throw ExpressionError("a list has over a million items");
  Objects joined;
  for (Whole i = 0; i < copies && !items.empty(); ++i) joined.insert(joined.end(), items.begin(), items.end());
  if (op == Operation::add) joined.insert(joined.end(), items_of(other).begin(), items_of(other).end());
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

Object apply(Operation op, const Object& left, const Object& right) {
  if (op == Operation::add || op == Operation::multiply) {
    if (std::holds_alternative<List>(left)) return apply_to_list(op, items_of(left), right);
    if (op == Operation::multiply && std::holds_alternative<List>(right))
      return apply_to_list(op, items_of(right), left);
  }
  const bool divides = op == Operation::divide || op == Operation::floor_divide || op == Operation::modulo;
  if (divides && real_of(right) == 0) throw ExpressionError("it divides by zero");
  if ((op == Operation::shift_left || op == Operation::shift_right) && whole_of(right) < 0)
    throw ExpressionError("a shift is negative");
  const bool gives_real = op == Operation::divide || (op == Operation::power && real_of(right) < 0);
  if (op >= Operation::shift_left || (is_whole(left) && is_whole(right) && !gives_real)) {
    return apply_whole(op, whole_of(left), whole_of(right));
  }
  return apply_real(op, real_of(left), real_of(right));
}

bool compare(Operation how, const Object& left, const Object& right) {
  if (how == Operation::in || how == Operation::not_in) return holds(right, left) == (how == Operation::in);
  const std::partial_ordering order = order_of(left, right);
  if (how == Operation::equal || how == Operation::not_equal) return std::is_eq(order) == (how == Operation::equal);
  if (is_number(left) != is_number(right)) refuse_kind(is_number(left) ? right : left, "a number");
  if (how == Operation::less) return std::is_lt(order);
  if (how == Operation::less_or_equal) return std::is_lteq(order);
  return how == Operation::greater ? std::is_gt(order) : std::is_gteq(order);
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
  if (real != std::floor(real)) throw ExpressionError(fmt::format("{} is not a whole number", real));
  if (std::abs(real) >= 0x1p63) overflow();
  return static_cast<Whole>(real);
}

const Objects& items_of(const Object& object) {
  if (!std::holds_alternative<List>(object)) refuse_kind(object, "a list");
  return *std::get<List>(object);
}

Object list_of(Objects items) {
  if (std::ssize(items) > longest_list) throw ExpressionError("a list has over a million items");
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
  if (!std::isfinite(real_of(object))) throw ExpressionError("a number is not finite");
  return real_of(object);
}

}  // namespace exastep::tune
