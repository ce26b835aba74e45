#pragma once

#include <functional>
#include <map>

#include "tools/tune/python/object.hpp"

namespace exastep::tune {

struct Function {
  Arity arity;
  std::function<Object(const Objects&)> call;
};

/// The pure functions of Python and its math module that an expression may call.
const std::map<std::string, Function>& python_functions();

}  // namespace exastep::tune
