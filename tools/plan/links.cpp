#include "tools/plan/links.hpp"

#include <algorithm>
#include <numeric>

namespace exastep::plan {

double Link::seconds_of_more(double bytes) const {
  if (!streamed.empty()) return streamed.at(bytes);
  const Curve& whole = alone.empty() ? exchange : alone;
  return std::max(0.0, whole.at(bytes) - whole.at(0));
}

double Link::seconds_for(const std::vector<double>& messages) const {
  if (messages.empty()) return 0;
  if (!exchange.empty()) return exchange.at(std::reduce(messages.begin(), messages.end()));
  const auto largest = std::ranges::max_element(messages);
  double seconds = alone.empty() ? streamed.at(*largest) : alone.at(*largest);
  for (const double& bytes : messages) seconds += &bytes == &*largest ? 0 : seconds_of_more(bytes);
  return seconds;
}

}  // namespace exastep::plan
