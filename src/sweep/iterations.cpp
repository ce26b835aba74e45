#include "sweep/iterations.hpp"

#include "base/clock.hpp"
#include "base/phase.hpp"

namespace exastep {

void Iterations::resume(Index done) {
  resumed_at_ = done_ = done;
  field_.exchange_halos();
}

void Iterations::timed(const Work& work) {
  if (before_timed) {
    before_timed();
    field_.group().barrier();  // Readings take some ranks longer, and the others must not time their wait for them.
  }
  const double started = seconds_now();
  work();
  const double taken = seconds_now() - started;
  if (after_timed) after_timed();
  seconds_ += field_.group().reduced(taken, Reduce::max);
}

void Iterations::run(const Condition& unfinished, const Work& iterate) {
  const auto one = [&] {
    iterate();
    return Index{1};
  };
  const auto nothing = [] {};
  run_queued(unfinished, one, nothing, [&] { field_.exchange_halos(); });
}

void Iterations::run_queued(const Condition& unfinished, const std::function<Index()>& queue, const Work& drain,
                            const Work& conclude) {
  do {
    timed([&] {
      const Phase phase("sweeps");
      for (bool interrupted = false; !interrupted && unfinished();) {
        const Index queued = queue();
        done_ += queued;
        interrupted = field_.must_stop() || (interruption != nullptr && interruption->due());
      }
      drain();
    });
    field_.stop_if_wanted();
  } while (interruption != nullptr && interruption->take() && unfinished());
  conclude();
  if (interruption != nullptr) interruption->after_run();
}

}  // namespace exastep
