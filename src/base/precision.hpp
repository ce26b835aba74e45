#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/stored.hpp"

namespace exastep {

/// Of a field. With f16 and bf16, its arithmetic and its coefficients are f32.
enum class Precision { f32, f64, f16, bf16 };

constexpr std::array precision_names{"f32", "f64", "f16", "bf16"};

constexpr std::string_view name_of(Precision precision) { return precision_names[static_cast<int>(precision)]; }

inline std::vector<std::string> precision_choices() { return {precision_names.begin(), precision_names.end()}; }

/// Takes one of `precision_names`.
inline Precision precision_named(const std::string& name) {
  return static_cast<Precision>(std::ranges::find(precision_names, name) - precision_names.begin());
}

constexpr int bytes_of(Precision precision) { return std::array{4, 8, 2, 2}[static_cast<int>(precision)]; }

constexpr NumberFormat format_of(Precision precision) {
  return {precision == Precision::bf16 ? NumberFormat::Kind::bfloat : NumberFormat::Kind::real, bytes_of(precision)};
}

constexpr double epsilon_of(Precision precision) {
  return std::array{0x1p-23, 0x1p-52, 0x1p-10, 0x1p-7}[static_cast<int>(precision)];
}

/// A residual that no longer falls is at the precision's floor if it is within this factor of one rounding.
constexpr double floor_factor = 30;

constexpr Precision arithmetic_of(Precision precision) {
  return precision == Precision::f64 ? precision : Precision::f32;
}

constexpr bool is_half(Precision precision) { return precision != arithmetic_of(precision); }

/// Calls `function` with a zero of the arithmetic's C++ type.
template <class Function>
decltype(auto) with_real(Precision precision, Function&& function) {
  if (precision == Precision::f64) return function(0.0);
  return function(0.0F);
}

/// Calls `function` with a zero of the stored C++ type.
template <class Function>
decltype(auto) with_stored(Precision precision, Function&& function) {
  if (precision == Precision::f16) return function(F16{});
  if (precision == Precision::bf16) return function(Bf16{});
  return with_real(precision, function);
}

inline double rounded(double value, Precision precision) {
  return with_stored(precision, [&]<class Stored>(Stored) -> double {
    // GCC 12 drops a conversion to float and back once it has put two of them in a vector.
    const volatile RealOf<Stored> narrow = as_stored<Stored>(static_cast<RealOf<Stored>>(value));
    return narrow;
  });
}

}  // namespace exastep
