#include "tools/report/sections/curve.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace exastep::report {
namespace {

/// The main figure, and those that users of the test look at beside it.
std::vector<std::string_view> keys_to_draw(const Run& run) {
  const auto main = main_figure(run.rows);
  if (!main) return {};
  if (main->key == "overall_us") return {main->key, "overlap_percent"};
  if (main->key == "bandwidth_mb_s" && run.test == "mbw_mr") return {main->key, "messages_per_second"};
  if (!main->key.ends_with("time_us")) return {main->key};
  for (std::size_t row = 0; row < run.rows.size(); ++row) {
    for (const char* key : {"busbw_gb_s", "in_place_busbw_gb_s"}) {
      if (number_of(run.rows.at(row, key)) > 0) return {"busbw_gb_s", "time_us"};
    }
  }
  return {"algbw_gb_s", "time_us"};  // One rank has no bus bandwidth.
}

void merge_repeats(Curve& curve) {
  std::vector<Point>& points = curve.points;
  const auto before = [](const Point& one, const Point& other) {
    return std::tie(one.x, one.y) < std::tie(other.x, other.y);
  };
  std::sort(points.begin(), points.end(), before);
  std::sort(curve.failed.begin(), curve.failed.end(), before);
  std::size_t kept = 0;
  for (std::size_t first = 0, end = 0; first < points.size(); first = end) {
    while (end < points.size() && points[end].x == points[first].x) ++end;
    Point merged = points[first];
    if (end - first > 1) {
      merged = {merged.x, std::midpoint(points[(first + end - 1) / 2].y, points[(first + end) / 2].y)};
      curve.repeats = curve.repeats || merged.x > 0;
    }
    points[kept++] = merged;
  }
  points.resize(kept);
}

void add_curves(const Curve& blank, std::vector<Curve>& curves) {
  const Table& rows = blank.run->rows;
  const std::string lead = blank.in_place ? "in_place_" : "";
  const std::string plain(blank.figure.key);
  const std::string key = lead + plain;
  const std::string low_key = lead + "ci_low_" + plain;
  const std::string high_key = lead + "ci_high_" + plain;
  if (std::find(rows.keys.begin(), rows.keys.end(), key) == rows.keys.end()) return;
  std::map<std::string, std::size_t> places;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto value = number_of(rows.at(row, key));
    const auto bytes = number_of(rows.at(row, "bytes"));
    if (!value || *value < 0 || bytes.value_or(0) < 0) continue;
    constexpr std::array swept{"type", "redop", "root", "window_size"};
    std::string signature;
    for (const char* name : swept) (signature += value_text(rows.at(row, name))) += '\n';
    const auto [place, is_new] = places.try_emplace(signature, curves.size());
    if (is_new) {
      curves.push_back(blank);
      for (const char* name : swept) {
        if (rows.at(row, name) != Value()) curves.back().variant.emplace_back(name, rows.at(row, name));
      }
    }
    Curve& curve = curves[place->second];
    Point point{bytes.value_or(0), *value};
    const auto low = number_of(rows.at(row, low_key));
    const auto high = number_of(rows.at(row, high_key));
    if (low && high) point.band = {std::min(*low, *high), std::max(*low, *high)};
    curve.sized = curve.sized || bytes.has_value();
    (failed_validation(rows, row) ? curve.failed : curve.points).push_back(point);
  }
}

}  // namespace

std::vector<Curve> curves_of(const Run& run, const Input& input) {
  std::vector<Curve> curves;
  for (const std::string_view key : keys_to_draw(run)) {
    for (const bool in_place : {false, true}) add_curves({&input, &run, *figure_named(key), {}, in_place}, curves);
  }
  for (Curve& curve : curves) merge_repeats(curve);
  return curves;
}

}  // namespace exastep::report
