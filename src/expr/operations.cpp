#include "expr/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace exastep {
namespace {

template <class Function>
constexpr RealOperation define(Operation operation, const char* name, const char* code, Function function) {
  constexpr bool is_unary = std::is_invocable_v<Function, double>;
  const auto on_rows = [](const double* a, [[maybe_unused]] const double* b, double* __restrict values, int count) {
    for (int i = 0; i < count; ++i) {
      if constexpr (is_unary) {
        values[i] = Function()(a[i]);
      } else {
        values[i] = Function()(a[i], b[i]);
      }
    }
  };
  RealOperation defined{operation, name, code, nullptr, on_rows};
  if constexpr (is_unary) defined.function = function;
  return defined;
}

// Macros, so that the code that is printed is the code that is compiled here.
#define EXASTEP_UNARY(name, code) define(Operation::name, #name, #code, [](double a) { return code; })
#define EXASTEP_BINARY(name, code) define(Operation::name, #name, #code, [](double a, double b) { return code; })

// Results are reproducible between releases, so no form here may give way to one that rounds otherwise, such as log2.
// clang-format off
constexpr std::array definitions{
    EXASTEP_UNARY(negate, -a),
    EXASTEP_UNARY(square, a * a),
    EXASTEP_BINARY(add, a + b),
    EXASTEP_BINARY(subtract, a - b),
    EXASTEP_BINARY(multiply, a * b),
    EXASTEP_BINARY(divide, a / b),
    EXASTEP_BINARY(power, pow(a, b)),
    EXASTEP_BINARY(both, a != 0 && b != 0 ? 1.0 : 0.0),
    EXASTEP_BINARY(either, a != 0 || b != 0 ? 1.0 : 0.0),
    EXASTEP_BINARY(less, a < b ? 1.0 : 0.0),
    EXASTEP_BINARY(less_or_equal, a <= b ? 1.0 : 0.0),
    EXASTEP_BINARY(equal, a == b ? 1.0 : 0.0),
    EXASTEP_BINARY(not_equal, a != b ? 1.0 : 0.0),
    EXASTEP_BINARY(hypot, hypot(a, b)),
    EXASTEP_BINARY(atan2, atan2(a, b)),
    EXASTEP_BINARY(min, b < a ? b : a),
    EXASTEP_BINARY(max, a < b ? b : a),
    EXASTEP_UNARY(abs, a >= 0 ? a : -a),
    EXASTEP_UNARY(sin, sin(a)),     EXASTEP_UNARY(cos, cos(a)),     EXASTEP_UNARY(tan, tan(a)),
    EXASTEP_UNARY(asin, asin(a)),   EXASTEP_UNARY(acos, acos(a)),   EXASTEP_UNARY(atan, atan(a)),
    EXASTEP_UNARY(sinh, sinh(a)),   EXASTEP_UNARY(cosh, cosh(a)),   EXASTEP_UNARY(tanh, tanh(a)),
    EXASTEP_UNARY(asinh, log(a + sqrt(a * a + 1))),
    EXASTEP_UNARY(acosh, log(a + sqrt(a * a - 1))),
    EXASTEP_UNARY(atanh, 0.5 * log((1 + a) / (1 - a))),
    EXASTEP_UNARY(exp, exp(a)),
    EXASTEP_UNARY(log, log(a)),
    EXASTEP_UNARY(log2, log(a) / 0x1.62e42fefa39efp-1),  // NOLINT(modernize-use-std-numbers): NVRTC has none
    EXASTEP_UNARY(log10, log10(a)), EXASTEP_UNARY(sqrt, sqrt(a)),
    EXASTEP_UNARY(erf, erf(a)),     EXASTEP_UNARY(erfc, erfc(a)),
    EXASTEP_UNARY(floor, floor(a)), EXASTEP_UNARY(ceil, ceil(a)),   EXASTEP_UNARY(rint, floor(a + 0.5)),
    EXASTEP_UNARY(sign, (a > 0 ? 1.0 : 0.0) - (a < 0 ? 1.0 : 0.0))};
// clang-format on
#undef EXASTEP_UNARY
#undef EXASTEP_BINARY

static_assert(std::ranges::is_sorted(definitions, {}, &RealOperation::operation) &&
              definitions.size() == static_cast<int>(Operation::sign) - static_cast<int>(Operation::negate) + 1);

}  // namespace

std::span<const RealOperation> real_operations() { return definitions; }

}  // namespace exastep
