#pragma once

#include "app/record/json.hpp"
#include "backend/gpu/cuda/compilation.hpp"
#include "tools/tune/json_input.hpp"

namespace exastep::tune {

/// Messages are CBOR, which passes the bytes of a string as they are.
void send_message(int socket, const Json& message);
/// Nothing once the other end has closed.
std::optional<Json> receive_message(int socket);

/// `task` is "compile" or "list_headers".
inline Json compilation_request(const char* task, const gpu::Compilation& compilation) {
  return {{"task", task},
          {"name", compilation.name},
          {"text", compilation.text},
          {"options", compilation.options},
          {"kernels", compilation.kernels}};
}

inline gpu::Compilation compilation_in(const Json& json) {
  return {json["name"], json["text"], {}, json["options"], json["kernels"]};
}

inline Json binary_json(const gpu::Binary& binary) {
  return {{"failure", binary.failure}, {"cubin", binary.cubin}, {"symbols", binary.symbols}};
}

inline gpu::Binary binary_in(const Json& json) { return {json["failure"], json["cubin"], json["symbols"]}; }

}  // namespace exastep::tune
