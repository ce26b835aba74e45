// The timeline that a record keeps, which is of the same size however long the trace is.
#pragma once

#include "tools/profile/trace/intervals.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

using Layers = std::vector<std::pair<std::string, Intervals>>;

/// A row for each layer but the later ones that are empty.
Strip strip_of(const Layers& layers, Interval window);

/// Every account's overview on one axis. Past a few accounts only their compute is shown, and past many only some.
Strip joint_overview(const Summary& summary);

}  // namespace exastep::profile::trace
