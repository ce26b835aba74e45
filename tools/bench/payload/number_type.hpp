#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace exastep::bench {

/// An element of a message. Its values here are small and not negative.
struct NumberType {
  std::string_view name;
  int bytes = 1;
  int exponent_bits = 0;  ///< None in an integer.

  /// Rounds to the nearest, but an integer down. The bytes are little-endian.
  void encode(double value, std::byte* element) const;
  [[nodiscard]] double decode(const std::byte* element) const;
  /// The most that rounding to this type changes a result near `value`.
  [[nodiscard]] double rounding_error(double value) const;
};

/// Named as nccl-tests does, in the order of ncclDataType_t.
constexpr std::array<NumberType, 12> number_types{{{"int8", 1},
                                                   {"uint8", 1},
                                                   {"int32", 4},
                                                   {"uint32", 4},
                                                   {"int64", 8},
                                                   {"uint64", 8},
                                                   {"half", 2, 5},
                                                   {"float", 4, 8},
                                                   {"double", 8, 11},
                                                   {"bfloat16", 2, 8},
                                                   {"f8e4m3", 1, 4},
                                                   {"f8e5m2", 1, 5}}};

constexpr NumberType int8_type = number_types[0];
constexpr NumberType int32_type = number_types[2];
constexpr NumberType float_type = number_types[7];

/// In the order of ncclRedOp_t. `mulsum` first multiplies each rank's values by its `weight_of`.
enum class Operation { sum, prod, max, min, avg, mulsum };

constexpr std::array<std::string_view, 6> operation_names{"sum", "prod", "max", "min", "avg", "mulsum"};

constexpr double weight_of(int rank) { return 1 + rank % 2; }

}  // namespace exastep::bench
