#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "comm/communicator.hpp"
#include "grid/decomposition.hpp"

namespace exastep {

/// One of this rank's parts, and how its arrays lie on its device.
struct LocalPart {
  std::size_t part = 0;
  Device* device = nullptr;
  Layout layout;
};

struct ExchangeSetup {
  Communicator group;
  Domain domain;
  Decomposition parts;
  std::vector<LocalPart> local;
  Index depth = 1;
  int element_bytes = 0;
};

/// Fills halos, corners included, from the parts that own their nodes. Both calls are collective over the group.
/// They take one array for each local part, and follow the work already queued on its device.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Until `end`, the owned nodes may be read, and the halos must be left alone.
  virtual void begin(std::span<std::byte* const> arrays) = 0;

  /// Work queued after this sees the halos filled.
  virtual void end(std::span<std::byte* const> arrays) = 0;
};

/// The values of `--transport`, but for "auto".
const std::vector<std::string>& transport_names();

/// Resolves "auto", and refuses a transport that cannot serve this back end.
std::string choose_transport(const std::string& requested, bool on_gpu);

std::unique_ptr<Exchange> make_exchange(const std::string& transport, const ExchangeSetup& setup);

}  // namespace exastep
