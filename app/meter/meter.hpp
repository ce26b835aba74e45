#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "app/meter/counter_log.hpp"
#include "app/meter/gauge.hpp"

namespace exastep {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// What one gauge showed over all spans.
struct Metered {
  std::string source;
  std::string name;
  std::string place;
  Energy energy{};
  bool is_readable = false;
  double seconds = 0;
  std::optional<double> peak_watts{};
  std::optional<double> clock_mhz{};        ///< The mean.
  std::optional<double> sensor_watts{};     ///< The mean of the power sensor.
  std::optional<std::string> throttling{};  ///< Its causes; empty if there was none.

  [[nodiscard]] std::optional<double> mean_watts() const {
    return energy.joules ? std::optional(*energy.joules / seconds) : std::nullopt;
  }
};
// NOLINTEND(readability-redundant-member-init)

/// Tells the energy between each `begin` and `end`. Reading NVML's counter keeps a core busy for milliseconds, so its
/// thread polls that only after an `end`, unless the watch is `steady`.
class Meter {
 public:
  enum class Watch {
    energy,
    unhurried,  ///< Energy, with as little waiting for a GPU's counter as can be.
    telemetry,  ///< Power, clock and throttling too.
    steady,     ///< Telemetry, of one span of work that goes on alike before and after it.
  };

  Meter(std::vector<Gauge> gauges, Watch watch);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  void begin();
  void end();

  /// Waits for the counters' next step, unless the spans are too short anyway.
  std::vector<Metered> finish();

 private:
  struct Mean {
    double sum = 0;
    double count = 0;

    void add(std::optional<double> value);
    [[nodiscard]] std::optional<double> value() const { return count > 0 ? std::optional(sum / count) : std::nullopt; }
  };

  struct Channel {
    Gauge gauge;
    CounterLog log;
    Mean watts{};
    Mean clock{};
    double peak_watts = 0;
    unsigned long long clock_limits = 0;
    double read_at = 0;
    double joules = 0;
    bool is_unhurried = false;
    bool is_put_off = false;  ///< Its first reading is still to come.
    double gap_seconds = 0;   ///< Between spans, but within those of the log.

    [[nodiscard]] double seconds() const { return log.seconds() - gap_seconds; }
    void read_telemetry();
  };

  void read(Channel& channel) const;
  /// Above 0 while an unhurried channel's work may still turn out too short, or go on after a short gap.
  [[nodiscard]] double seconds_of_rest(const Channel& channel) const;
  [[nodiscard]] bool awaits_step(const Channel& channel) const;
  [[nodiscard]] bool has_telemetry() const { return watch_ == Watch::telemetry || watch_ == Watch::steady; }
  [[nodiscard]] Energy energy_of(const Channel& channel) const;
  void poll();

  Watch watch_;
  std::vector<Channel> channels_;
  bool is_inside_ = false;
  std::optional<double> first_begun_at_;
  double begun_at_ = 0;
  double ended_at_ = 0;
  bool stops_ = false;
  std::mutex mutex_;  ///< Held around a gauge's calls too, so that none runs on into a span.
  std::condition_variable wake_;
  std::thread thread_;
};

/// The energy of one repeat of some short work on the GPU at a PCI address. `batch` does the work for a few
/// milliseconds, waits for it, and returns how often it did it. It is called for a little more than `seconds`.
Energy meter_repeats(const std::string& bus, const std::function<std::int64_t()>& batch, double seconds = 1);

/// For any gauge, with all that it showed. The energy and the seconds are those of one repeat.
Metered meter_repeats(const Gauge& gauge, const std::function<std::int64_t()>& batch, double seconds);

}  // namespace exastep
