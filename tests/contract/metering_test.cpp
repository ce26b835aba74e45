// With the mock NVML, whose one GPU draws 200 W.
#include <gtest/gtest.h>

#include "app/meter/job_meter.hpp"
#include "base/clock.hpp"
#include "support/context.hpp"

namespace exastep::test {
namespace {

JobEnergy meter_sleep(double seconds, const std::vector<std::string>& used, Meter::Watch watch = Meter::Watch::energy) {
  JobMeter job(context().world, {"0000:3b:00.0", "0000:af:00.0"}, watch);
  job.meter().begin();
  const double start = seconds_now();
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  job.meter().end();
  const double taken = seconds_now() - start;
  JobEnergy result = job.finish(used);
  if (result.energy.joules) *result.energy.joules /= taken;
  return result;
}

TEST(Metering, CountsACardThatRanksShareOnce) {
  const JobEnergy watts = meter_sleep(0.65, {"0000:3b:00.0"});
  EXPECT_EQ(watts.source, "nvml");
  EXPECT_NEAR(watts.energy.joules.value_or(0), 200, 60);
}

TEST(Metering, AnUnhurriedMeterTellsAsMuch) {
  EXPECT_NEAR(meter_sleep(0.65, {"0000:3b:00.0"}, Meter::Watch::unhurried).energy.joules.value_or(0), 200, 60);
  EXPECT_NE(meter_sleep(0, {"0000:3b:00.0"}, Meter::Watch::unhurried).energy.reason.find("too short"),
            std::string::npos);
}

TEST(Metering, AnUnhurriedMeterJoinsManyShortSpans) {
  JobMeter job(context().world, {"0000:3b:00.0"}, Meter::Watch::unhurried);
  const double start = seconds_now();
  while (seconds_now() - start < 0.8) {
    job.meter().begin();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    job.meter().end();
  }
  const double taken = seconds_now() - start;
  const Energy energy = job.finish({"0000:3b:00.0"}).energy;
  EXPECT_NEAR(energy.joules.value_or(0), 200 * taken, 30 * taken + energy.uncertainty.value_or(0));
}

TEST(Metering, OneCardWithoutAMeterLeavesTheSumUnknown) {
  const bool is_last = context().world.rank() == context().world.size() - 1;
  const JobEnergy result = meter_sleep(0.35, {is_last ? "0000:af:00.0" : "0000:3b:00.0"});
  EXPECT_FALSE(result.energy.joules);
  EXPECT_NE(result.energy.reason.find("NVML gives no energy"), std::string::npos);
}

}  // namespace
}  // namespace exastep::test
