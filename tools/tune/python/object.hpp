// The values of Python that tuning files use, with Python's meaning of each operator.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "app/record/value.hpp"
#include "expr/parser.hpp"

namespace exastep::tune {

struct Object;
using Objects = std::vector<Object>;
/// A list, a tuple or a range.
using List = std::shared_ptr<const Objects>;

struct Object : std::variant<std::monostate, bool, std::int64_t, double, std::string, List> {
  using variant::variant;
};

constexpr std::int64_t longest_list = 1'000'000;

/// All functions here throw ExpressionError where Python would raise an exception, and past a limit. Whole numbers have
/// 64 bits.
Object apply(Operation op, const Object& left, const Object& right);
bool compare(Operation how, const Object& left, const Object& right);
bool truth_of(const Object& object);
double real_of(const Object& object);
/// Of a whole number or a truth value.
std::int64_t whole_of(const Object& object);
/// Of a real number that has no fraction.
std::int64_t exactly_whole(double real);
const Objects& items_of(const Object& object);
Object list_of(Objects items);

Object object_of(const Value& value);
/// Throws ExpressionError for a list, None or a number that is not finite.
Value plain_value(const Object& object);

}  // namespace exastep::tune
