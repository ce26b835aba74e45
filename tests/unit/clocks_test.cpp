// Settings are changed here only on a FakeDevice, which has no way to reach a library.
#include <sys/wait.h>
#include <unistd.h>

#include "base/output_file.hpp"
#include "support/property.hpp"
#include "support/scratch.hpp"
#include "tools/tune/clock_search.hpp"
#include "tools/tune/clock_sweep.hpp"
#include "tools/tune/tuning.hpp"

namespace exastep::test {
namespace {

using clocks::ClockGuard;
using clocks::SweepPoint;

const clocks::PowerModel true_model{35, 0.045, 1020, 0.0009, {}};

/// Its state is in files, so that it outlives a process that is killed. It runs no faster than 1740 MHz.
class FakeDevice final : public clocks::ClockDevice {
 public:
  explicit FakeDevice(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::string uuid() const override { return "GPU-fake"; }
  [[nodiscard]] std::vector<int> supported_mhz() const override {
    std::vector<int> all;
    for (int mhz = 210; mhz <= 2100; mhz += 15) all.push_back(mhz);
    return all;
  }
  [[nodiscard]] bool clock_is_set() const override { return std::filesystem::exists(folder_ / "clock"); }
  [[nodiscard]] clocks::PowerLimits power_limits() const override { return {80, 300}; }
  [[nodiscard]] double power_limit() const override { return number_in("limit", 280); }

  void lock_clock(int mhz) override { write_file(folder_ / "clock", std::to_string(mhz)); }
  void unlock_clock() override { std::filesystem::remove(folder_ / "clock"); }
  void set_power_limit(double watts) override { write_file(folder_ / "limit", std::to_string(watts)); }

  [[nodiscard]] bool is_as_found() const { return !clock_is_set() && power_limit() == 280; }
  [[nodiscard]] SweepPoint measure() const {
    const double mhz = std::min(number_in("clock", 2100), 1740.0);
    return {mhz, true_model.watts_at(mhz), 1e5 / mhz};
  }

 private:
  [[nodiscard]] double number_in(const char* file, double usual) const {
    const std::string text = contents(folder_ / file);
    return text.empty() ? usual : std::stod(text);
  }

  std::filesystem::path folder_;
};

class Clocks : public testing::Test {
 protected:
  void sweep(const std::function<void()>& meanwhile) {
    ClockGuard guard(device, notes);
    guard.apply(std::nullopt, 150);
    const auto measure = [&] {
      if (points.size() == 3) meanwhile();
      return device.measure();
    };
    tune::sweep_clocks(guard, tune::spread_of(device.supported_mhz(), 0, 1e9, 20), measure, points);
  }

  std::vector<std::string> restore() {
    return clocks::restore_all(notes, [&](const std::string&) { return std::make_unique<FakeDevice>(scratch.path()); });
  }

  Scratch scratch;
  std::filesystem::path notes = scratch.path() / "notes";
  FakeDevice device{scratch.path()};
  std::vector<SweepPoint> points;
};

TEST_F(Clocks, ASweepRecordsTheObservedClockAndRestores) {
  sweep([] {});
  EXPECT_TRUE(device.is_as_found());
  EXPECT_TRUE(restore().empty());
  ASSERT_EQ(points.size(), 20);
  EXPECT_EQ(points.front().asked_mhz, 2100);
  EXPECT_EQ(points.front().clock_mhz, 1740);
  EXPECT_EQ(points.back().clock_mhz, 210);
  EXPECT_NEAR(fit_model(points, "sweep").model.ridge_mhz, 1020, 3);
}

TEST_F(Clocks, TheOldStateReturnsOnAnError) {
  EXPECT_THROW(sweep([] { throw RunError("lost"); }), RunError);
  EXPECT_TRUE(device.is_as_found());
  EXPECT_EQ(points.size(), 3);
}

TEST_F(Clocks, TheOldStateReturnsOnASignal) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    points.clear();
    EXPECT_THROW(sweep([&] { ASSERT_EQ(raise(number), 0); }), Interrupted);
    EXPECT_TRUE(device.is_as_found());
    EXPECT_EQ(points.size(), 4);
  }
}

TEST_F(Clocks, RestoreRepairsAfterAKill) {
  const pid_t child = fork();
  if (child == 0) sweep([] { static_cast<void>(raise(SIGKILL)); });
  waitpid(child, nullptr, 0);
  EXPECT_TRUE(device.clock_is_set());
  EXPECT_EQ(device.power_limit(), 150);
  EXPECT_THROW(ClockGuard(device, notes), InputError);
  EXPECT_EQ(restore(), std::vector<std::string>{"GPU-fake"});
  EXPECT_TRUE(device.is_as_found());
  EXPECT_NO_THROW(ClockGuard(device, notes));
}

TEST_F(Clocks, ReadsTheFrozenNote) {
  device.lock_clock(900);
  device.set_power_limit(100);
  std::filesystem::create_directory(notes);
  std::filesystem::copy(EXASTEP_SAMPLES "/clock-note-1.json", notes / "GPU-fake.json");
  restore();
  EXPECT_TRUE(device.is_as_found());
}

TEST_F(Clocks, LeavesAloneWhatOthersHaveSet) {
  ClockGuard guard(device, notes);
  guard.apply(std::nullopt, 100);
  EXPECT_THROW(ClockGuard(device, notes), InputError);
  EXPECT_THROW(restore(), InputError);
  device.lock_clock(900);
  EXPECT_THROW(guard.apply(600, std::nullopt), InputError);
  guard.restore();
  EXPECT_EQ(device.measure().clock_mhz, 900);
}

TEST_F(Clocks, TheTunerSearchesWithinTheRange) {
  struct OnFake final : tune::Evaluator {
    explicit OnFake(const FakeDevice& device) : device(device) {}
    tune::Result evaluate(std::span<const tune::Config> /*next*/) override {
      const SweepPoint point = device.measure();
      limits.insert(device.power_limit());
      return {.figures = {{tune::time_ms, *point.time_ms},
                          {tune::energy_j, *point.energy_j()},
                          {tune::clock_mhz, point.clock_mhz}}};
    }
    const FakeDevice& device;
    std::set<double> limits;
  } on_fake(device);
  sweep([] {});
  const clocks::Fit fit = fit_model(points, "sweep");
  tune::Spec spec = tune::parse_spec("parameters = { block = [1, 2] }\nmetrics = { same = 'time_ms' }", "spec.toml");
  tune::search_clocks_within(fit, device, spec);
  tune::search_power_within(fit, device, spec);
  check_settings(spec, device);
  tune::Tuning tuning{"kernel", "", tune::Space(spec.parameters, {}, {})};
  tuning.goal = {{{tune::energy_j}}, {}, {}};
  {
    ClockGuard guard(device, notes);
    tune::ClockSettingEvaluator clocked(on_fake, tuning.space, guard);
    tune::search({}, spec, 1000, clocked, tuning);
  }
  EXPECT_TRUE(device.is_as_found());
  EXPECT_EQ(tuning.evaluations.size(), 2 * 10 * 5);
  EXPECT_NEAR(tuning.best->result.figures.at(tune::clock_mhz), 1020, 15);
  EXPECT_EQ(tuning.best->result.figure("same"), tuning.best->result.figure(tune::time_ms));
  EXPECT_EQ(*on_fake.limits.begin(), 80);
  EXPECT_NEAR(*on_fake.limits.rbegin(), true_model.watts_at(1122), 1);
  EXPECT_THROW(check_settings(tune::parse_spec("parameters = { nvml_pwr_limit = 400 }", "spec.toml"), device),
               InputError);
}

TEST(PowerModel, FitFindsTheRidgeThroughNoiseAndACap) {
  for_all(25, [] {
    clocks::PowerModel model{static_cast<double>(draw(20, 90)),
                             draw(30, 120) / 1e3,
                             static_cast<double>(draw(800, 1300)),
                             draw(6, 15) / 1e4,
                             {}};
    if (draw_one_in(2)) model.cap_w = model.watts_at(1650);
    std::vector<SweepPoint> points;
    for (int mhz = 300; mhz <= 1800; mhz += 30)
      points.push_back({1.0 * mhz, model.watts_at(mhz) * (1 + draw(-3, 3) / 1e3)});
    const double ridge = fit_model(points, "").model.ridge_mhz;
    return std::abs(ridge - model.ridge_mhz) < 25 ? "" : fmt::format("{} for {}", ridge, model.ridge_mhz);
  });
}

TEST(PowerModel, AStraightLineHasNoRidgeInsideIt) {
  std::vector<SweepPoint> points(12);
  for (int i = 0; i < 12; ++i) points[i] = {300.0 + 100 * i, 50 + 5 * i + 0.2 * (i % 3)};
  const clocks::Fit fit = fit_model(points, "");
  EXPECT_EQ(fit.model.ridge_mhz, 1400);
  EXPECT_EQ(fit.warnings.size(), 1);
}

}  // namespace
}  // namespace exastep::test
