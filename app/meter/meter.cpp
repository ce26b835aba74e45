#include "app/meter/meter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "app/meter/nvml.hpp"
#include "base/clock.hpp"

namespace exastep {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds quick_poll(0.004);
/// Often enough to see each wrap of RAPL's counter, which takes minutes.
constexpr Seconds slow_poll(10);
constexpr Seconds telemetry_poll(0.05);
/// A counter that has not moved in this many of its periods is taken to be dead.
constexpr double patience_steps = 5;
/// An unhurried channel joins spans that are less far apart, since readings would take as long.
constexpr double short_gap_seconds = 0.02;

std::string causes_of(unsigned long long clock_limits) {
  std::string faults = throttling_text(clock_limits);
  if ((clock_limits & power_cap) == 0) return faults;
  return faults.empty() ? "power cap" : "power cap, " + faults;
}

}  // namespace

void Meter::Mean::add(std::optional<double> value) {
  sum += value.value_or(0);
  count += value ? 1 : 0;
}

Meter::Meter(std::vector<Gauge> gauges, Watch watch) : watch_(watch) {
  for (Gauge& gauge : gauges) {
    const CounterLog log(gauge.step_seconds);
    Channel& channel = channels_.emplace_back(Channel{std::move(gauge), log});
    channel.is_unhurried = channel.is_put_off = watch == Watch::unhurried && channel.gauge.telemetry;
    if (!channel.is_put_off) read(channel);
  }
  const auto speaks = [&](const Channel& each) {
    return each.log.has_readings() || each.is_put_off || (has_telemetry() && each.gauge.telemetry);
  };
  if (std::any_of(channels_.begin(), channels_.end(), speaks)) thread_ = std::thread(&Meter::poll, this);
}

Meter::~Meter() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    stops_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

void Meter::read(Channel& channel) const {
  const double before = seconds_now();
  const std::optional<double> joules = channel.gauge.joules();
  if (!joules) return;
  const double seconds = (before + seconds_now()) / 2;
  channel.log.note(seconds, *joules);
  // A CPU has no power sensor.
  if (is_inside_ && !channel.gauge.telemetry && seconds - channel.read_at > telemetry_poll.count() / 2) {
    channel.peak_watts = std::max(channel.peak_watts, (*joules - channel.joules) / (seconds - channel.read_at));
  }
  channel.read_at = seconds;
  channel.joules = *joules;
}

void Meter::Channel::read_telemetry() {
  const Telemetry telemetry = gauge.telemetry();
  peak_watts = std::max(peak_watts, telemetry.watts.value_or(0));
  watts.add(telemetry.watts);
  clock.add(telemetry.clock_mhz);
  clock_limits |= telemetry.clock_limits;
}

double Meter::seconds_of_rest(const Channel& channel) const {
  if (!channel.is_unhurried || !first_begun_at_) return 0;
  return std::max(*first_begun_at_ + channel.gauge.least_seconds, is_inside_ ? 0 : ended_at_ + short_gap_seconds) -
         seconds_now();
}

bool Meter::awaits_step(const Channel& channel) const {
  const CounterLog& log = channel.log;
  return !is_inside_ && log.has_readings() && log.seconds() > 0 && !log.is_complete() &&
         channel.read_at - ended_at_ < patience_steps * channel.gauge.step_seconds &&
         seconds_now() - ended_at_ < slow_poll.count();
}

void Meter::poll() {
  std::unique_lock lock(mutex_);
  for (double telemetry_at = 0; !stops_;) {
    Seconds pause = is_inside_ && has_telemetry() ? telemetry_poll : slow_poll;
    const bool wants_telemetry =
        is_inside_ && has_telemetry() && seconds_now() - telemetry_at >= telemetry_poll.count();
    if (wants_telemetry) telemetry_at = seconds_now();
    for (Channel& channel : channels_) {
      if (channel.is_put_off && is_inside_) {
        // A reading shows the counter as it was half a step before, on average: here, as the work began.
        const Seconds left(channel.gauge.step_seconds / 2 - channel.log.seconds() - (seconds_now() - begun_at_));
        channel.is_put_off = left.count() > 0;
        if (channel.is_put_off) pause = std::min(pause, left);
        if (!channel.is_put_off) read(channel);
      }
      const Seconds rest(seconds_of_rest(channel));
      if (rest.count() > 0) pause = std::min(pause, rest);
      const bool is_watched = watch_ == Watch::steady || (rest.count() <= 0 && awaits_step(channel));
      const bool is_due =
          seconds_now() - channel.read_at >= slow_poll.count() || (wants_telemetry && !channel.gauge.telemetry);
      if (channel.log.has_readings() && (is_watched || is_due)) read(channel);
      if (wants_telemetry && channel.gauge.telemetry) channel.read_telemetry();
      if (is_watched) pause = quick_poll;
    }
    wake_.notify_all();
    wake_.wait_for(lock, pause);
  }
}

void Meter::begin() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::optional<double>> watts(channels_.size());
  for (std::size_t i = 0; i < channels_.size() && watch_ != Watch::steady; ++i) {
    if (!channels_[i].log.has_readings() || seconds_of_rest(channels_[i]) > 0) continue;
    if (channels_[i].gauge.telemetry) watts[i] = channels_[i].gauge.telemetry().watts;
    read(channels_[i]);
  }
  const double seconds = seconds_now();
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    if (channels_[i].is_unhurried && first_begun_at_ && seconds - ended_at_ < short_gap_seconds) {
      channels_[i].gap_seconds += seconds - ended_at_;
    } else {
      channels_[i].log.begin(seconds, watts[i]);
    }
  }
  is_inside_ = true;
  begun_at_ = seconds;
  if (!first_begun_at_) first_begun_at_ = seconds;
  wake_.notify_all();
}

void Meter::end() {
  const double seconds = seconds_now();
  const std::scoped_lock lock(mutex_);
  for (Channel& channel : channels_) {
    channel.log.end(seconds);
    if (channel.log.has_readings() && watch_ != Watch::steady && !channel.is_unhurried) read(channel);
  }
  is_inside_ = false;
  ended_at_ = seconds;
  wake_.notify_all();
}

Energy Meter::energy_of(const Channel& channel) const {
  const CounterLog& log = channel.log;
  if (watch_ == Watch::steady) return log.steady_energy();
  const bool is_rough = channel.is_unhurried && log.has_one_span() && !log.is_complete();
  Energy energy = is_rough ? log.rough_energy() : log.energy();
  if (!energy.joules) return energy;
  // The gaps drew anything from nothing to the mean power.
  const double half = *energy.joules * channel.gap_seconds / log.seconds() / 2;
  energy += {-half, half};
  return energy;
}

std::vector<Metered> Meter::finish() {
  const bool steady = watch_ == Watch::steady;
  const auto holds_up = [&](const Channel& each) {
    return !steady && !(each.is_unhurried && each.log.has_one_span()) && each.seconds() >= each.gauge.least_seconds &&
           awaits_step(each);
  };
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [&] { return std::none_of(channels_.begin(), channels_.end(), holds_up); });
  stops_ = true;
  std::vector<Metered> all;
  for (Channel& channel : channels_) {
    const Gauge& gauge = channel.gauge;
    if (channel.is_unhurried && channel.seconds() >= gauge.least_seconds) read(channel);
    Metered& metered = all.emplace_back(Metered{gauge.source, gauge.name, gauge.place});
    metered.seconds = channel.seconds();
    metered.is_readable = channel.log.has_readings();
    if (!metered.is_readable && !channel.is_put_off) {
      metered.energy.reason = gauge.if_silent;
    } else if (metered.seconds < gauge.least_seconds) {
      metered.energy.reason =
          fmt::format("{:.2g} s is too short for a counter that moves every {:g} s; run for {:g} s or more",
                      metered.seconds, gauge.step_seconds, gauge.least_seconds);
    } else {
      metered.energy = energy_of(channel);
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
  Meter meter({gauge}, Meter::Watch::steady);
  // Power takes a moment to rise, and the counter shows it a step later.
  repeat_for(2 * gauge.step_seconds);
  meter.begin();
  const double repeats = repeat_for(std::max(seconds, gauge.least_seconds + gauge.step_seconds));
  meter.end();
  Metered metered = meter.finish().front();
  metered.seconds /= repeats;
  if (metered.energy.joules) metered.energy = {*metered.energy.joules / repeats, *metered.energy.uncertainty / repeats};
  return metered;
}

Energy meter_repeats(const std::string& bus, const std::function<std::int64_t()>& batch, double seconds) {
  return meter_repeats(gpu_gauge(bus), batch, seconds).energy;
}

}  // namespace exastep
