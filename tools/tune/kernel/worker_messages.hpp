#pragma once

#include "backend/gpu/cuda/compilation.hpp"
#include "tools/tune/result_json.hpp"

namespace exastep::gpu {
EXASTEP_TO_AND_FROM_JSON(Compilation, name, text, options, kernels)
EXASTEP_TO_AND_FROM_JSON(Binary, failure, cubin, symbols)
}  // namespace exastep::gpu

namespace exastep::tune {

/// Messages are CBOR, which passes the bytes of a string as they are.
void send_message(int socket, const Json& message);
/// Nothing once the other end has closed.
std::optional<Json> receive_message(int socket);

}  // namespace exastep::tune
