#pragma once

#include <span>

#include "expr/tree.hpp"

namespace exastep {

/// What an operation does to real numbers, for the interpreter and for device code alike.
struct RealOperation {
  Operation operation;
  const char* name;
  const char* code;            ///< C++, with the operands `a` and `b`.
  double (*function)(double);  ///< Null if it has two operands.
  void (*on_rows)(const double* a, const double* b, double* values, int count);
};

/// From `negate` to `sign`.
std::span<const RealOperation> real_operations();

inline const RealOperation& real_operation(Operation operation) {
  return real_operations()[static_cast<int>(operation) - static_cast<int>(Operation::negate)];
}

}  // namespace exastep
