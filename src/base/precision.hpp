#pragma once

#include <limits>
#include <string_view>

namespace exastep {

enum class Precision { f32, f64 };

constexpr int bytes_of(Precision precision) { return precision == Precision::f32 ? 4 : 8; }

constexpr std::string_view name_of(Precision precision) { return precision == Precision::f32 ? "f32" : "f64"; }

/// Calls `function` with a zero of the matching C++ type.
template <class Function>
decltype(auto) with_real(Precision precision, Function&& function) {
  if (precision == Precision::f32) return function(0.0F);
  return function(0.0);
}

constexpr double rounded(double value, Precision precision) {
  return precision == Precision::f32 ? static_cast<float>(value) : value;
}

constexpr double epsilon_of(Precision precision) {
  return precision == Precision::f32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

}  // namespace exastep
