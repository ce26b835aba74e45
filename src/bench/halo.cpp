// The solver's own exchange, on a periodic grid with one square or cubic block for each device.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "bench/osu_table.hpp"
#include "bench/placement.hpp"
#include "engine/devices.hpp"
#include "transport/choice.hpp"
#include "transport/exchange.hpp"

namespace exastep::bench {
namespace {

class HaloTrial final : public Trial {
 public:
  HaloTrial(Transport& transport, HaloSpec spec, bool through_self)
      : transport_(transport), site_(transport.site()), spec_(std::move(spec)), element_bytes_(spec_.element_bytes[0]) {
    site_.group.agree([&] {
      for (const Part& part : spec_.parts) {
        if (part.owner.rank == site_.group.rank()) add_block(part, through_self);
      }
    });
    bytes = site_.group.reduced(bytes, Reduce::max);
    exchange_.emplace(transport, spec_, layouts_, through_self);
  }

  void prime() override {
    for (int slot = 0; slot < site_.slots(); ++slot) {
      std::vector<std::byte> array(layouts_[slot].size * element_bytes_);
      for_each_node(layouts_[slot].box, [&](const Point& at) {
        const std::uint64_t value = owned_[slot].contains(at) ? value_at(at) : ~value_at(at);
        std::memcpy(&array[layouts_[slot].index(at) * element_bytes_], &value, element_bytes_);
      });
      queue(slot).copy_bytes(arrays_[slot], array.data(), std::ssize(array));
      queue(slot).wait();
    }
  }

  void run(Index warmup, std::span<double> seconds) override {
    time_each(warmup, seconds, true, [&](Index) {
      exchange_->begin(arrays_);
      exchange_->end(arrays_);
      for (const auto& marker : done_) marker->record();
      for (const auto& marker : done_) transport_.wait(*marker);
    });
  }

  Index count_wrong() override {
    Index wrong = 0;
    for (int slot = 0; slot < site_.slots(); ++slot) {
      std::vector<std::byte> array(layouts_[slot].size * element_bytes_);
      queue(slot).copy_bytes(array.data(), arrays_[slot], std::ssize(array));
      queue(slot).wait();
      for_each_node(layouts_[slot].box, [&](const Point& at) {
        const std::uint64_t value = value_at(at);
        if (std::memcmp(&array[layouts_[slot].index(at) * element_bytes_], &value, element_bytes_) != 0) ++wrong;
      });
    }
    return wrong;
  }

 private:
  [[nodiscard]] Queue& queue(int slot) const { return site_.devices[slot]->queue(Lane::main); }

  /// The number of the node that a position stands for.
  [[nodiscard]] std::uint64_t value_at(Point at) const {
    const Point& points = spec_.domain.points;
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] < 0 || at[axis] >= points[axis]) at[axis] -= round_down(at[axis], points[axis]);
    }
    return at[0] + points[0] * (at[1] + points[1] * at[2]);
  }

  void add_block(const Part& part, bool through_self) {
    Device& device = *site_.devices[part.owner.slot];
    owned_.push_back(part.box);
    layouts_.push_back(Layout::padded(spec_.domain.reach(part.box, spec_.depth), part.box.lo[0]));
    const Index needed = layouts_.back().size * element_bytes_;
    if (2 * needed > device.free_bytes())
      throw InputError("--edge: a block this large does not fit the memory; give a smaller one");
    arrays_.push_back(memories_.emplace_back(device.allocate(needed)).get());
    done_.push_back(device.queue(Lane::main).make_marker(false));
    // A lone device that sends nothing still copies its periodic halos.
    const bool is_alone = spec_.parts.size() == 1;
    bytes += static_cast<double>(plan_device(spec_, part.owner, through_self || is_alone).mailbox.out_bytes);
  }

  Transport& transport_;
  const Site& site_;
  HaloSpec spec_;
  int element_bytes_;
  std::vector<Box> owned_;
  std::vector<Layout> layouts_;
  std::vector<Memory> memories_;
  std::vector<std::byte*> arrays_;
  std::vector<std::unique_ptr<Marker>> done_;
  std::optional<Exchange> exchange_;
};

}  // namespace

void run_halo(Job& job) {
  const EngineSettings& engine = job.settings.engine;
  const auto& [dims, min_edge, max_edge] = job.settings.halo;
  Devices on_host = open_devices(job.world, engine);
  const Site site(job.world, on_host);
  if (site.on_gpu) {
    job.gpus = std::move(on_host);
    warn_of_shared_gpus(job);
  }
  const TransportChoice choice = choose_transport(engine.transport, std::nullopt, site);
  for (const std::string& note : choice.notes) job.warn(note);
  if (job.world.size() * site.slots() == 1 && !choice.through_self) {
    job.warn(
        "one device copies its own halos, so no transport is measured; start more ranks, or name one under a launcher");
  }
  const auto transport = open_transport(choice.name, site);

  const Index blocks = Index{job.world.size()} * site.slots();
  const Domain cube{dims, {blocks, blocks, dims == 3 ? blocks : 1}, {true, true, dims == 3}};
  const Point split = choose_split(cube, blocks);
  const Index depth = engine.depth.value_or(1);
  const std::string split_text = fmt::format("{}", fmt::join(split.begin(), split.begin() + dims, "x"));
  job.start_run({{"buffers", site.on_gpu ? "device" : "host"},
                 {"transport", choice.name},
                 {"split", split_text},
                 {"depth", depth},
                 {"datatype", std::string(name_of(engine.precision))}});
  const OsuTable table(job.test, job.settings.osu, true);
  job.print(title_of(job.test, false) +
            fmt::format("# Transport: {}, blocks: {}, depth: {}, {}\n", choice.name, split_text, depth,
                        name_of(engine.precision)) +
            table.header());

  const Index least = min_edge.value_or(std::min<Index>(16, max_edge.value_or(16)));
  for (Index edge = least; edge <= max_edge.value_or(std::max<Index>(least, dims == 2 ? 4096 : 256)); edge *= 2) {
    Domain domain = cube;
    for (int axis = 0; axis < dims; ++axis) domain.points[axis] = edge * split[axis];
    HaloTrial trial(
        *transport,
        {domain, decompose(domain, split, job.world.size(), site.slots()), depth, {bytes_of(engine.precision)}},
        choice.through_self);
    const Measurement measured = measure(job.world, trial, job.plan(5, 50));
    const auto bytes = static_cast<Index>(trial.bytes);
    Facts row{{"bytes", bytes}, {"edge", edge}, {"latency_us", Figure::latency(trial).of(measured.mean)}};
    add_statistics(row, measured, Figure::bandwidth(trial), job.settings.osu.percentiles);
    row.insert(row.end(), {{"iterations", measured.timings}, {"valid", validity_of(measured)}});
    job.record.runs.back().rows.add(row);
    job.print(table.line(row));
    if (!job.accept(measured, bytes)) return;
  }
}

}  // namespace exastep::bench
