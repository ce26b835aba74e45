// What goes into NVRTC and what comes out, without its header.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace exastep::gpu {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
struct Compilation {
  std::string name;  ///< Of the source, for messages.
  std::string text;
  std::map<std::string, std::string> headers;  ///< Text by the name that #include uses.
  std::vector<std::string> options;
  std::vector<std::string> kernels{};  ///< As C++ names them, with template arguments.
};

struct Binary {
  std::string failure{};  ///< The compiler's messages, if it failed.
  std::string cubin{};
  std::vector<std::string> symbols{};  ///< Of the kernels.
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace exastep::gpu
