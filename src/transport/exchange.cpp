#include "transport/exchange.hpp"

#include <map>

#include "base/error.hpp"
#include "base/phase.hpp"
#include "base/watchdog.hpp"

namespace exastep {

HaloSpec overlaps_of(const Decomposition& from, const Decomposition& to, int element_bytes) {
  HaloSpec spec{{}, from, 0, {element_bytes}, std::vector<Transfer>()};
  spec.parts.insert(spec.parts.end(), to.begin(), to.end());
  for (std::size_t one = 0; one < from.size(); ++one) {
    for (std::size_t other = 0; other < to.size(); ++other) {
      const Box common = intersect(from[one].box, to[other].box);
      if (!common.empty()) spec.transfers->push_back({one, from.size() + other, common, common});
    }
  }
  return spec;
}

Exchange::Exchange(Transport& transport, const HaloSpec& spec, const std::vector<Layout>& layouts, bool through_self)
    : transport_(transport), site_(transport.site()) {
  const Communicator& group = site_.group;
  std::map<std::size_t, std::size_t> local_of;
  for (std::size_t part = 0; part < spec.parts.size(); ++part) {
    if (spec.parts[part].owner.rank == group.rank()) local_of.emplace(part, local_of.size());
  }
  const auto layout_of = [&](std::size_t part) -> const Layout& { return layouts[local_of.at(part)]; };

  // Boxes between the same two arrays share a launch. `to` and `from` are parts, and a buffer counts as the other's.
  std::map<std::tuple<const void*, std::size_t, std::size_t>, std::size_t> entries;
  const auto add = [&](std::vector<Copies>& list, std::size_t field, std::size_t to, std::size_t from,
                       const BoxCopy& box) -> BoxCopy& {
    const auto array_of = [&](std::size_t part) { return local_of.at(part) * spec.element_bytes.size() + field; };
    const int word_bytes = word_bytes_of(spec.element_bytes[field]);
    const auto [entry, is_new] = entries.try_emplace({&list, array_of(to), array_of(from)}, list.size());
    if (is_new) list.push_back({spec.parts[to].owner.slot, array_of(to), array_of(from), word_bytes, {}});
    return list[entry->second].boxes.emplace_back(box.in_words(spec.element_bytes[field] / word_bytes));
  };

  std::vector<BufferPlan> buffer_plans;
  for (int slot = 0; slot < site_.slots(); ++slot) {
    const PackPlan plan = plan_device(spec, {group.rank(), slot}, through_self);
    buffer_plans.push_back(plan.buffers);
    for (const auto& [from_part, to_part, from, to] : plan.direct) {
      for (std::size_t field = 0; field < spec.element_bytes.size(); ++field) {
        add(direct_, field, to_part, from_part,
            BoxCopy::between(layout_of(to_part), to.lo, layout_of(from_part), from));
      }
    }
    for (const auto& [transfer, field, offset] : plan.packed) {
      const auto& [part, to_part, from, to] = transfer;
      add(packed_, field, part, part, BoxCopy::between(Layout::dense(from), from.lo, layout_of(part), from)).to =
          offset / word_bytes_of(spec.element_bytes[field]);
    }
    for (const auto& [transfer, field, offset] : plan.unpacked) {
      const auto& [from_part, part, from, to] = transfer;
      add(unpacked_, field, part, part, BoxCopy::between(layout_of(part), to.lo, Layout::dense(from), from)).from =
          offset / word_bytes_of(spec.element_bytes[field]);
    }
  }
  if (!group.any(!packed_.empty())) return;

  const Waiting waiting("the transport's start");
  link_ = transport.connect(buffer_plans);
  // No message may arrive before its receive buffer has been cleared.
  for (Device* device : site_.devices) device->queue(Lane::main).wait();
  group.barrier();
}

Exchange::~Exchange() {
  try {
    if (failing()) transport_.abandon();
    for (int slot = 0; slot < site_.slots() && !failing(); ++slot) site_.urgent(slot).wait();
  } catch (const std::exception&) {
    transport_.abandon();  // The device has failed, which whoever needs its results will hear of.
  }
}

void Exchange::begin(Arrays arrays) const {
  pack(arrays, Lane::main);
  send(Lane::main);
}

void Exchange::end(Arrays arrays) {
  receive(arrays);
  next_turn();
}

void Exchange::discard() {
  if (link_) link_->receive(turn_);
  next_turn();
}

void Exchange::pack(Arrays arrays, Lane lane) const {
  const Phase phase("pack");
  for (const auto& [slot, to, from, word_bytes, boxes] : packed_) {
    site_.devices[slot]->queue(lane).copy(link_->buffers[slot].out.get(), arrays[from], boxes, word_bytes);
  }
  for (const auto& [slot, to, from, word_bytes, boxes] : direct_) {
    site_.devices[slot]->queue(lane).copy(arrays[to], arrays[from], boxes, word_bytes);
  }
}

void Exchange::send(Lane packed_on) const {
  if (!link_) return;
  const Phase phase("send");
  for (Device* device : site_.devices) device->queue(Lane::urgent).follow(device->queue(packed_on));
  link_->send(turn_);
}

void Exchange::receive(Arrays arrays) const {
  if (!link_) return;
  {
    const Phase phase("receive");
    link_->receive(turn_);
  }
  const Phase phase("unpack");
  for (const auto& [slot, to, from, word_bytes, boxes] : unpacked_) {
    site_.urgent(slot).copy(arrays[to], link_->buffers[slot].receive_buffer(turn_), boxes, word_bytes);
  }
  for (Device* device : site_.devices) device->queue(Lane::main).follow(device->queue(Lane::urgent));
}

}  // namespace exastep
