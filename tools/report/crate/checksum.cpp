#include "tools/report/crate/checksum.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/error.hpp"

namespace exastep::report {

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw RunError("OpenSSL could not compute a SHA-256 checksum; check its configuration");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace exastep::report
