#pragma once

#include "app/record/record.hpp"

namespace exastep {

struct AxisFigures {
  std::string axis;
  std::optional<Conduction> conduction;  ///< Empty if the solve fell short.
  std::optional<double> electrode_tortuosity_factor;
  std::optional<double> error_estimate;
  std::int64_t iterations = 0;
};

struct PhaseFigures {
  std::string label;
  double conductivity = 0;
  double volume_fraction = 0;
  NamedValues surface_area;          ///< To each other phase, by that one's label.
  double specific_surface_area = 0;  ///< All of those, over the image's volume.
};

/// The edges between voxels at which three or more phases meet.
struct TriplePhaseBoundary {
  double length = 0;
  double length_per_volume = 0;
  double edge_fraction = 0;
};

struct EffectiveRecord {
  RunFigures run;  ///< Its iterations, seconds and energy are those of all solves.
  std::string image;
  std::string sides;
  std::string method;
  std::vector<double> spacing;
  double tolerance = 0;
  std::vector<std::string> warnings;
  std::vector<AxisFigures> axes;
  std::optional<std::vector<std::vector<std::optional<double>>>> tensor;
  std::vector<PhaseFigures> phases;  ///< Empty if the image is not segmented.
  std::optional<TriplePhaseBoundary> triple_phase_boundary;
};

std::string to_json(const EffectiveRecord& record, const std::vector<std::string>& command);

}  // namespace exastep
