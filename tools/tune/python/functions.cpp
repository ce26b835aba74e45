#include "tools/tune/python/functions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace exastep::tune {
namespace {

constexpr std::size_t any_number = longest_list;

bool is_less(const Object& left, const Object& right) { return compare(Operation::less, left, right); }

Object extreme_of(const Objects& given, Operation beats) {
  const Objects& items = given.size() == 1 ? items_of(given[0]) : given;
  if (items.empty()) throw ExpressionError("min or max has an empty list");
  const Object* best = items.data();
  for (const Object& item : items) {
    if (compare(beats, item, *best)) best = &item;
  }
  return *best;
}

Object range_of(const Objects& given) {
  std::int64_t next = given.size() > 1 ? whole_of(given[0]) : 0;
  const std::int64_t end = whole_of(given[given.size() > 1 ? 1 : 0]);
  const std::int64_t step = given.size() > 2 ? whole_of(given[2]) : 1;
  if (step == 0) throw ExpressionError("a range has step 0");
  Objects items;
  while ((step > 0 ? next < end : next > end) && std::ssize(items) <= longest_list) {
    items.emplace_back(next);
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  return list_of(std::move(items));
}

Function rounding(double (*round)(double)) {
  return {{1, 1}, [round](const Objects& given) {
            return std::holds_alternative<double>(given[0]) ? exactly_whole(round(real_of(given[0])))
                                                            : whole_of(given[0]);
          }};
}

Function of_real(double (*function)(double)) {
  return {{1, 1}, [function](const Objects& given) {
            const double value = function(real_of(given[0]));
            if (!std::isfinite(value)) throw ExpressionError("a function is not defined for its argument");
            return value;
          }};
}

Function folding(Operation op, std::int64_t start) {
  return {{1, 1}, [=](const Objects& given) {
            const Objects& items = items_of(given[0]);
            return std::accumulate(items.begin(), items.end(), Object(start),
                                   [op](const Object& sum, const Object& item) { return apply(op, sum, item); });
          }};
}

Function of_list(Object (*function)(const Objects&)) {
  return {{1, 1}, [function](const Objects& given) { return function(items_of(given[0])); }};
}

Object sorted(const Objects& items) {
  Objects in_order = items;
  std::stable_sort(in_order.begin(), in_order.end(), is_less);
  return list_of(std::move(in_order));
}

Object absolute(const Objects& given) {
  return apply(Operation::multiply, given[0], std::int64_t{real_of(given[0]) < 0 ? -1 : 1});
}

}  // namespace

const std::map<std::string, Function>& python_functions() {
  using Given = const Objects&;
  static const std::map<std::string, Function> functions{
      {"abs", {{1, 1}, absolute}},
      {"all", of_list([](Given items) { return Object(std::all_of(items.begin(), items.end(), truth_of)); })},
      {"any", of_list([](Given items) { return Object(std::any_of(items.begin(), items.end(), truth_of)); })},
      {"bool", {{1, 1}, [](Given given) { return truth_of(given[0]); }}},
      {"ceil", rounding(std::ceil)},
      {"float", {{1, 1}, [](Given given) { return real_of(given[0]); }}},
      {"floor", rounding(std::floor)},
      {"int", rounding(std::trunc)},
      {"len", of_list([](Given items) { return Object(std::ssize(items)); })},
      {"list", of_list([](Given items) { return list_of(items); })},
      {"log", of_real(std::log)},
      {"log2", of_real(std::log2)},
      {"max", {{1, any_number}, [](Given given) { return extreme_of(given, Operation::greater); }}},
      {"min", {{1, any_number}, [](Given given) { return extreme_of(given, Operation::less); }}},
      {"pow", {{2, 2}, [](Given given) { return apply(Operation::power, given[0], given[1]); }}},
      {"prod", folding(Operation::multiply, 1)},
      {"range", {{1, 3}, range_of}},
      {"round", rounding(std::nearbyint)},
      {"sorted", of_list(sorted)},
      {"sqrt", of_real(std::sqrt)},
      {"sum", folding(Operation::add, 0)}};
  return functions;
}

}  // namespace exastep::tune
