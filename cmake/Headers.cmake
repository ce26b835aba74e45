# Over half of a file's compile time goes to the standard library's and fmt's headers, so they are compiled once.
function(precompile_common_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory> <numeric> <optional> <set>
    <span> <sstream> <string> <thread> <variant> <vector> <fmt/format.h> <fmt/ranges.h> ${ARGN})
  # A newer GCC cannot use them in the folders of `optimise_little`, which then only compile more slowly.
  set_target_properties(${target} PROPERTIES PCH_WARN_INVALID OFF)
endfunction()

# Much of the rest goes to instantiating the same templates again, so each folder is one translation unit. Two files of
# a folder must then not give two things one name. Call this once the target has all its sources.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${EXASTEP_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  # Highway includes the CPU's kernels again for each instruction set.
  list(FILTER sources EXCLUDE REGEX "backend/cpu/|\\.cu$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# For folders whose time goes into waiting for other programs. This level compiles in half the time of -O3.
function(optimise_little target)
  foreach(folder IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_property(SOURCE "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx"
      APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()
