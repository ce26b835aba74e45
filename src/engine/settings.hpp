#pragma once

#include <optional>
#include <string>

#include "base/precision.hpp"
#include "grid/box.hpp"

namespace exastep {

constexpr int max_depth = 64;

/// How to run. None of it but the precision changes the field after a given number of sweeps.
struct EngineSettings {
  std::string backend = "auto";
  std::string transport = "auto";
  Precision precision = Precision::f64;
  std::optional<int> depth;    ///< Sweeps between exchanges, and so the halos' depth.
  std::optional<Point> split;  ///< Blocks along each axis. With more blocks than ranks, a rank owns several.
};

}  // namespace exastep
