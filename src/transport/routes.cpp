#include "transport/routes.hpp"

#include <map>

namespace exastep {
namespace {

/// Appends a message to a buffer that holds `end` bytes so far.
Message add_message(const std::vector<Transfer>& transfers, const HaloSpec& spec, Index& end,
                    std::vector<PackEntry>& entries) {
  const Index start = end;
  for (std::size_t field = 0; field < spec.element_bytes.size(); ++field) {
    for (const Transfer& transfer : transfers) {
      entries.push_back({transfer, field, end});
      end += transfer.from.cells() * spec.element_bytes[field];
    }
    end = round_up(end, message_alignment);
  }
  end = std::max(end, start + message_alignment);
  return {start, end - start};
}

/// All but what the routes know of their far ends.
PackPlan plan_near_ends(const HaloSpec& spec, Endpoint device, bool through_self) {
  struct Traffic {
    std::vector<Transfer> out;
    std::vector<Transfer> in;
  };
  PackPlan plan;
  std::map<Endpoint, Traffic> peers;
  const auto halos = spec.transfers ? std::vector<Transfer>() : plan_halos(spec.domain, spec.parts, spec.depth, device);
  for (const Transfer& transfer : spec.transfers ? *spec.transfers : halos) {
    const Endpoint from = spec.parts[transfer.from_part].owner;
    const Endpoint to = spec.parts[transfer.to_part].owner;
    if (from == to && !through_self) {
      if (from == device) plan.direct.push_back(transfer);
      continue;
    }
    if (from == device) peers[to].out.push_back(transfer);
    if (to == device) peers[from].in.push_back(transfer);
  }
  BufferPlan& buffers = plan.buffers;
  for (const auto& [peer, traffic] : peers) {
    buffers.routes.push_back({peer, add_message(traffic.out, spec, buffers.out_bytes, plan.packed),
                              add_message(traffic.in, spec, buffers.in_bytes, plan.unpacked)});
  }
  return plan;
}

}  // namespace

PackPlan plan_device(const HaloSpec& spec, Endpoint device, bool through_self) {
  PackPlan plan = plan_near_ends(spec, device, through_self);
  for (Route& route : plan.buffers.routes) {
    const std::vector<Route> theirs = plan_near_ends(spec, route.peer, through_self).buffers.routes;
    const auto back = std::find_if(theirs.begin(), theirs.end(), [&](const Route& way) { return way.peer == device; });
    route.peer_offset = back->in.offset;
    route.peer_route = static_cast<int>(back - theirs.begin());
  }
  return plan;
}

}  // namespace exastep
