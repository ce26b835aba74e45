#include <fmt/format.h>

#include <algorithm>

#include "tools/report/sections/curve.hpp"
#include "tools/report/sections/sections.hpp"

namespace exastep::report {
namespace {

/// A size is in a dip if it moves bytes at less than this share of a smaller size's rate.
constexpr double dip_share = 0.8;
/// Logs have two decimals, so smaller values are mostly rounding.
constexpr double least_telling = 0.1;

bool is_bandwidth(const Curve& curve) { return curve.figure.unit.ends_with("B/s"); }

std::string amount(const Curve& curve, double value) { return number_text(value) + " " + curve.unit(); }

std::string measured(const Curve& curve, const Point& point) {
  return amount(curve, point.y) + (curve.sized ? " at " + size_text(point.x) : "");
}

void add(Document& document, Level level, const char* rule, const Curve& curve, const std::string& name,
         const Point& point, std::string text) {
  Facts evidence(2);
  evidence[0].first = "bytes";
  if (curve.sized && point.x < 9e18) evidence[0].second = static_cast<std::int64_t>(point.x);
  evidence[1] = {std::string(curve.figure.key), point.y};
  document.findings.push_back(
      {level, rule, curve.input, test_name(*curve.run) + ", " + name, std::move(text), std::move(evidence)});
}

void find_dips(const Curve& curve, const std::string& name, Document& document) {
  const bool direct = is_bandwidth(curve);
  const auto rate = [&](const Point& point, double y) { return direct ? y : point.x / y; };
  const auto bound = [&](const Point& point, bool fastest) {
    return rate(point, point.band ? point.band->at(fastest == direct ? 1 : 0) : point.y);
  };
  const Point* best = nullptr;
  const Point* deepest = nullptr;
  std::size_t sizes = 0;
  const auto close = [&] {
    if (deepest == nullptr) return;
    const double loss = 100 * (1 - rate(*deepest, deepest->y) / rate(*best, best->y));
    add(document, Level::note, "dip", curve, name, *deepest,
        fmt::format("{} to {}, from {}: {:.0f}% fewer bytes a second{}", direct ? "Bandwidth dips" : "Latency jumps",
                    measured(curve, *deepest), measured(curve, *best), loss,
                    sizes > 1 ? fmt::format(" (the worst of {} sizes)", sizes) : ""));
    deepest = nullptr;
    sizes = 0;
  };
  for (const Point& point : curve.points) {
    if (point.x <= 0 || (point.y < least_telling && (best == nullptr || !direct))) continue;
    const double here = rate(point, point.y);
    if (best == nullptr || here >= rate(*best, best->y)) {
      close();
      best = &point;
    } else if (here < dip_share * rate(*best, best->y) && bound(point, true) < bound(*best, false)) {
      if (deepest == nullptr || here < rate(*deepest, deepest->y)) deepest = &point;
      ++sizes;
    }
  }
  close();
}

}  // namespace

void judge(const Curve& curve, const std::string& name, Document& document) {
  const std::vector<Point>& points = curve.points;
  if (points.empty() || (curve.figure.higher_is_better && !is_bandwidth(curve))) return;
  const std::string label = lower_case(curve.figure.label);
  if (is_bandwidth(curve)) {
    const auto peak =
        std::max_element(points.begin(), points.end(), [](auto& one, auto& other) { return one.y < other.y; });
    const auto half = std::find_if(points.begin(), peak, [&](const Point& point) { return point.y >= peak->y / 2; });
    const bool rising = points.size() > 1 && peak + 1 == points.end() && peak->y > 1.1 * (peak - 1)->y;
    const std::string top = measured(curve, *peak) + (rising ? ", still rising" : "");
    add(document, Level::figure, "peak-bandwidth", curve, name, *peak, fmt::format("Peak {} {}", label, top));
    std::string half_size;
    if (points.size() > 1) {
      half_size = size_text(half->x) + (half == points.begin() ? " or less" : "");
      add(document, Level::figure, "half-bandwidth-size", curve, name, *half, "Half the peak from " + half_size);
    }
    document.key_figures.add({{test_name(*curve.run), name, top, half_size, ""}});
  } else {
    const std::string first = measured(curve, points[0]);
    add(document, Level::figure, "latency", curve, name, points[0], fmt::format("{} {}", curve.figure.label, first));
    document.key_figures.add({{test_name(*curve.run), name, "", "", first}});
  }
  // NCCL's time says nothing that its bandwidth does not.
  if (is_bandwidth(curve) || curve.figure.key == "latency_us") find_dips(curve, name, document);
}

void relate(const Curve& curve, const std::string& name, const Curve& base, const std::string& base_name,
            Document& document) {
  if (curve.figure.higher_is_better && !is_bandwidth(curve)) return;
  for (std::size_t i = 0; i < curve.points.size(); ++i) {
    const Point& point = curve.points[is_bandwidth(curve) ? curve.points.size() - 1 - i : i];
    const auto other = std::lower_bound(base.points.begin(), base.points.end(), point.x,
                                        [](const Point& each, double x) { return each.x < x; });
    if (other == base.points.end() || other->x != point.x || other->y <= 0) continue;
    add(document, Level::note, "relative", curve, name, point,
        fmt::format("{} {} is {:.3g} times that of {} ({})", curve.figure.label, measured(curve, point),
                    point.y / other->y, base_name, amount(curve, other->y)));
    return;
  }
}

}  // namespace exastep::report
