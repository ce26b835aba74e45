#include "expr/switches.hpp"

namespace exastep {
namespace {

bool may_switch(const Formula& formula, Bounder& bounder, const Interval& span) {
  bounder.over({Interval::all(), Interval::all(), Interval::all(), span});
  for (int i = 0; i < std::ssize(formula); ++i) {
    const Term& term = formula[i];
    const unsigned deciding = formula[term.operation == Operation::choose ? term.operands[0] : i].variables;
    if (deciding == in_time && bounder.of(i).switches && bounder.reaches(i, false)) return true;
  }
  return false;
}

}  // namespace

std::vector<double> switching_times(const Formula& formula, double end, double start) {
  // A switch takes some hundred bisections.
  constexpr int most_fruitless = 20'000;
  constexpr std::size_t most_switches = 1 << 21;
  Bounder bounder(formula);
  std::vector<double> times;
  std::vector<Interval> pending{{start, end}};
  for (int fruitless = 0; !pending.empty() && fruitless < most_fruitless && times.size() < most_switches; ++fruitless) {
    const Interval span = pending.back();
    pending.pop_back();
    if (!may_switch(formula, bounder, span)) continue;
    const double middle = span.middle();
    if (span.lo < middle && middle < span.hi && span.width() > end * 0x1p-70) {
      pending.insert(pending.end(), {{middle, span.hi}, {span.lo, middle}});
    } else if (!times.empty() && span.hi - times.back() < time_blur * span.hi) {
      times.back() = span.hi;
    } else {
      times.push_back(span.hi);
      fruitless = 0;
    }
  }
  return times;
}

}  // namespace exastep
