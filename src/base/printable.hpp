#pragma once

#include <string>
#include <string_view>

namespace exastep {

/// Valid UTF-8 on one line, of at most `longest` characters. HTML, XML, cairo and terminals all need that.
std::string printable(std::string_view text, std::size_t longest = 2000);

}  // namespace exastep
