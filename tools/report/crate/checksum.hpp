#pragma once

#include <string>
#include <string_view>

namespace exastep::report {

/// 64 hexadecimal digits.
std::string sha256_of(std::string_view bytes);

}  // namespace exastep::report
