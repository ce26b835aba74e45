#include "linear/multigrid/axes.hpp"

#include <numeric>

namespace exastep::multigrid {

Axis Axis::coarsened(const std::vector<Index>& firsts, double face_factor) const {
  Axis coarse;
  for (std::size_t group = 0; group < firsts.size(); ++group) {
    const Index first = firsts[group];
    const Index end = group + 1 < firsts.size() ? firsts[group + 1] : std::ssize(share);
    coarse.face.push_back(face[first] * face_factor);
    coarse.share.push_back(std::accumulate(share.begin() + first, share.begin() + end, 0.0));
    coarse.sink.push_back(std::accumulate(sink.begin() + first, sink.begin() + end, 0.0));
  }
  return coarse;
}

void upload_axes(const Axes& axes, const Domain& domain, LevelBlock& block) {
  // Whole vectors reach past the halo.
  constexpr Index margin = 2 * Layout::alignment;
  for (int axis = 0; axis < domain.dims; ++axis) {
    const Index first = block.a.first[axis] = block.owned().lo[axis] - margin;
    const Index points = domain.points[axis];
    const auto upload = [&](const std::vector<double>& factors) {
      std::vector<float> own(block.owned().extent(axis) + 2 * margin);
      for (Index i = 0; i < std::ssize(own); ++i) {
        const Index position = domain.wrapped(axis, first + i);
        if (position >= 0 && position < points) own[i] = static_cast<float>(factors[position]);
      }
      return block.upload(own);
    };
    block.a.axes[axis] = {upload(axes[axis].face), upload(axes[axis].share), upload(axes[axis].sink)};
  }
}

}  // namespace exastep::multigrid
