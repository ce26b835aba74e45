#include "exastep/halo_exchange.hpp"

#include <fmt/format.h>

#include "api/halo_input.hpp"
#include "backend/backends.hpp"
#include "base/error.hpp"
#include "mpi/mpi_call.hpp"
#include "transport/choice.hpp"
#include "transport/exchange.hpp"

namespace exastep {
namespace {

Region region_of(const Box& box) { return {box.lo, box.hi}; }

Reduce reduce_of(HaloExchange::Operation operation) {
  if (operation == HaloExchange::Operation::sum) return Reduce::sum;
  return operation == HaloExchange::Operation::min ? Reduce::min : Reduce::max;
}

}  // namespace

struct HaloExchange::State {
  HaloSpec spec;
  std::vector<Box> owned;
  Devices devices;
  std::string transport_name;
  std::unique_ptr<Transport> transport;
  std::optional<Exchange> exchange;
  std::optional<std::vector<std::byte*>> under_way;  ///< The arrays of the blocks that own nodes.
  std::unique_ptr<Reduction> reduction;
  std::pair<std::size_t, Operation> reduction_kind;

  [[nodiscard]] Box interior(std::size_t block) const { return interior_of(spec.domain, owned.at(block), spec.depth); }
};

HaloExchange::HaloExchange(MPI_Comm communicator, const HaloGrid& grid, const std::vector<HaloBlock>& blocks,
                           const std::string& transport)
    : state_(std::make_unique<State>()) {
  const Communicator group = adopt(communicator);
  State& state = *state_;
  state.spec = gather_spec(group, grid, blocks);
  const std::string first_transport = group.broadcast(transport);
  std::vector<Layout> layouts;
  group.agree([&] {
    if (transport != first_transport) throw InputError("HaloExchange: all ranks must name the same transport");
    for (const HaloBlock& block : blocks) {
      state.devices.push_back(make_device(block.gpu < 0 ? "cpu" : "cuda", block.gpu, block.stream));
      state.owned.push_back(box_of(block.owned));
      if (!state.owned.back().empty()) layouts.push_back(layout_of(block));
    }
  });
  const Site site(group, state.devices);
  const TransportChoice choice = choose_transport(transport, std::nullopt, site);
  state.transport_name = choice.name;
  state.transport = open_transport(choice.name, site);
  state.exchange.emplace(*state.transport, state.spec, layouts, choice.through_self);
}

HaloExchange::~HaloExchange() {
  if (!mpi_is_running()) {
    // An object in main() may well outlive MPI_Finalize, after which nothing can be freed together.
    [[maybe_unused]] const State* left = state_.release();
    return;
  }
  try {
    if (state_->under_way && !failing()) state_->exchange->discard();
  } catch (const std::exception&) {
    state_->transport->abandon();
  }
  state_->exchange.reset();
}

const std::string& HaloExchange::transport() const { return state_->transport_name; }

Region HaloExchange::interior(std::size_t block) const { return region_of(state_->interior(block)); }

std::vector<Region> HaloExchange::edges(std::size_t block) const {
  std::vector<Region> regions;
  for (const Box& box : subtract(state_->owned.at(block), state_->interior(block))) regions.push_back(region_of(box));
  return regions;
}

void HaloExchange::begin(const std::vector<void*>& arrays) {
  State& state = *state_;
  const std::vector<int>& element_bytes = state.spec.element_bytes;
  const std::size_t fields = element_bytes.size();
  if (state.under_way) throw InputError("HaloExchange: begin was called twice without end");
  if (arrays.size() != state.owned.size() * fields) {
    throw InputError(fmt::format("HaloExchange: begin needs {} arrays, one for each field of each block, but got {}",
                                 state.owned.size() * fields, arrays.size()));
  }
  std::vector<std::byte*> used;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (state.owned[i / fields].empty()) continue;
    const int alignment = state.transport->site().on_gpu ? word_bytes_of(element_bytes[i % fields]) : 1;
    if (arrays[i] == nullptr || reinterpret_cast<std::uintptr_t>(arrays[i]) % alignment != 0) {
      throw InputError(fmt::format("HaloExchange: array {} is null, or not aligned to {} bytes", i, alignment));
    }
    used.push_back(static_cast<std::byte*>(arrays[i]));
  }
  state.exchange->begin(used);
  state.under_way = std::move(used);
}

void HaloExchange::end() {
  if (!state_->under_way) throw InputError("HaloExchange: end was called without begin");
  state_->exchange->end(*std::exchange(state_->under_way, std::nullopt));
}

std::vector<double> HaloExchange::all_reduce(const std::vector<const double*>& values, std::size_t count,
                                             Operation operation) {
  State& state = *state_;
  if (values.size() != state.devices.size() || std::count(values.begin(), values.end(), nullptr) > 0) {
    throw InputError("HaloExchange: all_reduce needs a pointer for each block");
  }
  if (count == 0) return {};
  if (!state.reduction || state.reduction_kind != std::pair(count, operation)) {
    state.reduction = state.transport->make_reduction(mpi_count(count), reduce_of(operation));
    state.reduction_kind = {count, operation};
  }
  for (int slot = 0; slot < std::ssize(values); ++slot) {
    state.devices[slot]
        ->queue(Lane::main)
        .copy_bytes(reinterpret_cast<std::byte*>(state.reduction->terms(slot)),
                    reinterpret_cast<const std::byte*>(values[slot]), static_cast<Index>(count * sizeof(double)));
  }
  state.reduction->begin();
  return state.reduction->end();
}

}  // namespace exastep
