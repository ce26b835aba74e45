#include "mpi/names.hpp"

#include <fmt/ranges.h>

#include <iterator>
#include <set>
#include <sstream>

namespace exastep {

std::vector<std::vector<std::string>> gather_names(const Communicator& group, const std::vector<std::string>& own) {
  std::vector<std::vector<std::string>> lists;
  for (const std::string& list : group.gather_all(fmt::format("{}", fmt::join(own, " ")))) {
    std::istringstream words(list);
    lists.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  return lists;
}

bool has_repeated_name(const Communicator& group, const std::vector<std::string>& own) {
  std::set<std::string> seen;
  for (const std::vector<std::string>& list : gather_names(group, own)) {
    for (const std::string& name : list) {
      if (!seen.insert(name).second) return true;
    }
  }
  return false;
}

}  // namespace exastep
