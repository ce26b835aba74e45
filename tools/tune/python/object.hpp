// The values of Python that tuning files use, with Python's meaning of each operator.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "tools/results/runs.hpp"

namespace exastep::tune {

struct Object;
using Objects = std::vector<Object>;
/// A list, a tuple or a range.
using List = std::shared_ptr<const Objects>;

struct Object : std::variant<std::monostate, bool, std::int64_t, double, std::string, List> {
  using variant::variant;
};

/// What would be an exception in Python, or is past a limit.
class PythonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr std::int64_t longest_list = 1'000'000;

enum class Operator { add, subtract, multiply, divide, floor_divide, modulo, power, left, right, both, either, differ };
enum class Comparison { equal, unequal, less, at_most, greater, at_least, in, not_in };

/// These throw PythonError. Whole numbers have 64 bits.
Object apply(Operator op, const Object& left, const Object& right);
bool compare(Comparison how, const Object& left, const Object& right);
bool truth_of(const Object& object);
double real_of(const Object& object);
/// Of a whole number or a truth value.
std::int64_t whole_of(const Object& object);
/// Of a real number that has no fraction.
std::int64_t exactly_whole(double real);
const Objects& items_of(const Object& object);
Object list_of(Objects items);

Object object_of(const Value& value);
/// Throws PythonError for a list, None or a number that is not finite.
Value plain_value(const Object& object);

}  // namespace exastep::tune
