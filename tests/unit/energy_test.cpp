#include <atomic>

#include "app/meter/meter.hpp"
#include "base/clock.hpp"
#include "base/output_file.hpp"
#include "support/property.hpp"
#include "support/scratch.hpp"

namespace exastep::test {
namespace {

double draw_real(double least, double most) {
  return least + (most - least) * static_cast<double>(draw(0, 1000)) / 1000;
}

/// A GPU that idles at 70 W, works from `from` to `to`, and shows its energy every 0.1 s.
struct Card {
  double from;
  double to;
  double watts;
  double phase;

  [[nodiscard]] double counter_at(double seconds) const {
    const double step = std::floor((seconds - phase) / 0.1) * 0.1 + phase;
    return 1000 + 70 * step + (watts - 70) * std::clamp(step - from, 0.0, to - from);
  }

  /// As Meter reads it: once at each end of the work, and then until the next step.
  [[nodiscard]] CounterLog watched(double poll, bool has_sensor) const {
    CounterLog log(0.1);
    log.note(from, counter_at(from));
    log.begin(from, has_sensor ? std::optional(70.0) : std::nullopt);
    log.end(to);
    for (int i = 0; !log.is_complete(); ++i) log.note(to + i * poll, counter_at(to + i * poll));
    return log;
  }
};

TEST(CounterLog, FindsTheEnergyWithinItsUncertainty) {
  for_all(500, [] {
    const double from = draw_real(0.01, 1);
    const Card card{from, from + draw_real(0.3, 6), draw_real(70, 700), draw_real(0, 0.1)};
    const bool has_sensor = !draw_one_in(4);
    const Energy energy = card.watched(draw_real(0.002, 0.015), has_sensor).energy();
    const double truth = card.watts * (card.to - card.from);
    const double miss = std::abs(energy.joules.value_or(0) - truth);
    const bool good = miss <= energy.uncertainty && miss <= 0.07 * card.watts && energy.uncertainty < 0.2 * card.watts;
    return good ? "" : fmt::format("{} for {} J", energy.text(), truth);
  });
}

TEST(Meter, LeavesTheCounterAloneWhileTheWorkRuns) {
  std::atomic<int> readings = 0;
  Meter meter({{"nvml", "fake", "0", 0.1, 0.3, [&] { return ++readings; }, nullptr, ""}}, Meter::Watch::energy);
  meter.begin();
  const int before = readings;
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(readings, before);
}

TEST(CounterLog, GivesAReasonAndNeverZero) {
  CounterLog stuck(0.1);
  stuck.note(0, 5);
  stuck.begin(1);
  stuck.end(2);
  stuck.note(3, 5);
  EXPECT_EQ(stuck.energy().text(), "the energy counter does not move");
  stuck.note(4, 1);
  EXPECT_EQ(stuck.energy().text(), "the energy counter was reset during the run");
}

Gauge stepping_gauge() {
  return {"nvml", "fake", "0", 0.1, 0.3, [] { return std::floor(seconds_now() * 10) * 30; }, nullptr, "silent"};
}

TEST(Meter, RepeatsWorkThatIsShorterThanTheCountersStep) {
  const auto launch = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return 1;
  };
  const Metered metered = meter_repeats(stepping_gauge(), launch, 0.6);
  EXPECT_GE(metered.seconds, 0.005);
  EXPECT_NEAR(metered.mean_watts().value_or(0), 300, 90);
}

TEST(Meter, CallsShortWorkTooShort) {
  Meter meter({stepping_gauge()}, Meter::Watch::energy);
  meter.begin();
  meter.end();
  const Energy energy = meter.finish().front().energy;
  EXPECT_FALSE(energy.joules);
  EXPECT_NE(energy.reason.find("too short"), std::string::npos);
}

TEST(Rapl, CountsPackagesOnceAndAcrossAWrap) {
  const Scratch powercap;
  for (const auto& [zone, name] : {std::pair{"intel-rapl:0", "package-0"},
                                   {"intel-rapl:0:0", "core"},
                                   {"intel-rapl:1", "psys"},
                                   {"intel-rapl-mmio:0", "package-0"}}) {
    std::filesystem::create_directory(powercap.path() / zone);
    write_file(powercap.path() / zone / "name", name);
    write_file(powercap.path() / zone / "max_energy_range_uj", "1000\n");
    write_file(powercap.path() / zone / "energy_uj", "990\n");
  }
  const std::vector<Gauge> gauges = cpu_gauges(powercap.path());
  ASSERT_EQ(gauges.size(), 1);
  Meter meter(gauges, Meter::Watch::energy);
  meter.begin();
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  write_file(powercap.path() / "intel-rapl:0/energy_uj", "10\n");
  meter.end();
  write_file(powercap.path() / "intel-rapl:0/energy_uj", "11\n");
  EXPECT_NEAR(meter.finish().front().energy.joules.value_or(0), 20e-6, 2e-6);
}

}  // namespace
}  // namespace exastep::test
