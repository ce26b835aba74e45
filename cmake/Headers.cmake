# Over half of a file's compile time goes to the standard library's and fmt's headers, so they are compiled once.
function(precompile_common_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory> <numeric> <optional> <set>
    <span> <sstream> <string> <thread> <variant> <vector> <fmt/format.h> <fmt/ranges.h> ${ARGN})
endfunction()
