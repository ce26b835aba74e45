#include "energy/meter.hpp"

#include <fmt/format.h>

#include <chrono>

#include "base/clock.hpp"
#include "energy/nvml.hpp"

namespace exastep {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds quick_poll(0.004);
/// Often enough to see each wrap of RAPL's counter, which takes minutes.
constexpr Seconds slow_poll(10);
constexpr double vitals_seconds = 0.05;
/// A counter that has not moved in this many of its periods is taken to be dead.
constexpr double patience_steps = 5;

/// Such a counter can be read right at the ends of a span, and costs microseconds.
bool is_continuous(const Gauge& gauge) { return gauge.step_seconds < quick_poll.count(); }

std::string causes_of(unsigned long long clock_limits) {
  const std::string faults = throttling_text(clock_limits);
  if ((clock_limits & power_cap) == 0) return faults;
  return faults.empty() ? "power cap" : "power cap, " + faults;
}

}  // namespace

void Meter::Mean::add(std::optional<double> value) {
  sum += value.value_or(0);
  count += value ? 1 : 0;
}

Meter::Meter(std::vector<Gauge> gauges, Watch watch) : watch_(watch) {
  Seconds poll = watch == Watch::vitals ? Seconds(vitals_seconds) : slow_poll;
  bool any_speaks = false;
  channels_.reserve(gauges.size());
  for (Gauge& gauge : gauges) {
    const CounterLog log(gauge.step_seconds);
    Channel& channel = channels_.emplace_back(Channel{std::move(gauge), log});
    read(channel);
    if (!channel.log.has_readings() && (watch != Watch::vitals || !channel.gauge.vitals)) continue;
    any_speaks = true;
    if (watch != Watch::quiet && !is_continuous(channel.gauge)) poll = quick_poll;
  }
  if (!any_speaks) return;
  thread_ = std::thread([this, poll] {
    for (;;) {
      if (std::unique_lock lock(state_); wake_.wait_for(lock, poll, [this] { return stops_; })) return;
      for (Channel& channel : channels_) read(channel);
    }
  });
}

Meter::~Meter() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(state_);
    stops_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Meter::read(Channel& channel) {
  const std::scoped_lock in_order(reading_);
  const double before = seconds_now();
  const std::optional<double> joules = channel.gauge.joules();
  const double seconds = (before + seconds_now()) / 2;
  if (joules) {
    const std::scoped_lock lock(state_);
    if (channel.log.note(seconds, *joules)) ++channel.steps;
  }
  if (watch_ == Watch::vitals && seconds - channel.vitals_read_at >= vitals_seconds) {
    read_vitals(channel, seconds, joules.value_or(0));
  }
}

void Meter::read_vitals(Channel& channel, double seconds, double joules) {
  Vitals vitals;
  if (channel.gauge.vitals) vitals = channel.gauge.vitals();
  const std::scoped_lock lock(state_);
  if (is_inside_) {
    const double counted = (joules - channel.joules_then) / (seconds - channel.vitals_read_at);
    channel.peak_watts =
        std::max(channel.peak_watts, vitals.watts.value_or(is_continuous(channel.gauge) ? counted : 0));
    channel.watts.add(vitals.watts);
    channel.clock.add(vitals.clock_mhz);
    channel.clock_limits |= vitals.clock_limits;
  }
  channel.vitals_read_at = seconds;
  channel.joules_then = joules;
}

void Meter::await_step() {
  const double start = seconds_now();
  std::vector<std::int64_t> steps_before;
  steps_before.reserve(channels_.size());
  for (Channel& channel : channels_) {
    read(channel);
    const std::scoped_lock lock(state_);
    steps_before.push_back(channel.steps);
  }
  for (bool waits = true; waits;) {
    std::this_thread::sleep_for(quick_poll / 2);
    waits = false;
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      Channel& channel = channels_[i];
      read(channel);
      const std::scoped_lock lock(state_);
      const bool may_move = seconds_now() - start < patience_steps * channel.gauge.step_seconds;
      waits = waits || (channel.log.has_readings() && channel.steps == steps_before[i] && may_move);
    }
  }
}

void Meter::mark(void (CounterLog::*marker)(double), bool is_inside) {
  const auto is_live = [&](const Channel& channel) {
    const std::scoped_lock lock(state_);
    return channel.log.has_readings();
  };
  for (Channel& channel : channels_) {
    if (is_continuous(channel.gauge) && is_live(channel)) read(channel);
  }
  const std::scoped_lock lock(state_);
  const double seconds = seconds_now();
  for (Channel& channel : channels_) (channel.log.*marker)(seconds);
  is_inside_ = is_inside;
}

void Meter::begin() {
  if (watch_ == Watch::quiet && thread_.joinable()) await_step();
  mark(&CounterLog::begin, true);
}

void Meter::end() {
  if (watch_ == Watch::quiet && thread_.joinable()) await_step();
  mark(&CounterLog::end, false);
}

std::vector<Metered> Meter::finish(bool steady) {
  const auto lacks_a_step = [&] {
    const std::scoped_lock lock(state_);
    return std::any_of(channels_.begin(), channels_.end(), [](const Channel& channel) {
      const CounterLog& log = channel.log;
      return log.has_readings() && log.seconds() >= channel.gauge.least_seconds && !log.is_complete();
    });
  };
  // A step that is seen just after the end may be dated just before it.
  for (int tries = 0; tries < 2 && !steady && lacks_a_step(); ++tries) await_step();

  const std::scoped_lock lock(state_);
  std::vector<Metered> all;
  for (const Channel& channel : channels_) {
    const Gauge& gauge = channel.gauge;
    Metered& metered = all.emplace_back(Metered{gauge.source, gauge.name, gauge.place});
    metered.seconds = channel.log.seconds();
    metered.is_readable = channel.log.has_readings();
    if (!metered.is_readable) {
      metered.energy.reason = gauge.if_silent;
    } else if (metered.seconds < gauge.least_seconds) {
      metered.energy.reason =
          fmt::format("{:.2g} s is too short for a counter that moves every {:g} s; run for {:g} s or more",
                      metered.seconds, gauge.step_seconds, gauge.least_seconds);
    } else {
      metered.energy = steady ? channel.log.steady_energy() : channel.log.energy();
    }
    if (channel.peak_watts > 0) metered.peak_watts = std::max(channel.peak_watts, metered.mean_watts().value_or(0));
    metered.sensor_watts = channel.watts.value();
    metered.clock_mhz = channel.clock.value();
    if (metered.clock_mhz) metered.throttling = causes_of(channel.clock_limits);
  }
  return all;
}

Metered meter_repeats(const Gauge& gauge, const std::function<std::int64_t()>& batch, double seconds) {
  if (!gauge.joules()) return {gauge.source, gauge.name, gauge.place, {.reason = gauge.if_silent}};
  const auto repeat_for = [&](double length) {
    std::int64_t repeats = 0;
    for (const double start = seconds_now(); seconds_now() - start < length;) repeats += batch();
    return static_cast<double>(repeats);
  };
  Meter meter({gauge}, Meter::Watch::vitals);
  // Power takes a moment to rise, and the counter shows it a step later.
  repeat_for(2 * gauge.step_seconds);
  meter.begin();
  const double repeats = repeat_for(std::max(seconds, gauge.least_seconds + gauge.step_seconds));
  meter.end();
  Metered metered = meter.finish(true).front();
  metered.seconds /= repeats;
  if (metered.energy.joules) metered.energy = {*metered.energy.joules / repeats, *metered.energy.uncertainty / repeats};
  return metered;
}

Energy meter_repeats(const std::string& bus, const std::function<std::int64_t()>& batch, double seconds) {
  return meter_repeats(gpu_gauge(bus), batch, seconds).energy;
}

}  // namespace exastep
