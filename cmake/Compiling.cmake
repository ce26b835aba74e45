# How exastep's own sources are compiled and linked.

# All targets are compiled alike, so that they can share precompiled headers. The linker keeps only what is used.
add_library(common_settings INTERFACE)
target_include_directories(common_settings INTERFACE src "${PROJECT_SOURCE_DIR}" include)
target_compile_definitions(common_settings INTERFACE EXASTEP_VERSION="${PROJECT_VERSION}")
target_compile_options(common_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fPIC;-fno-plt;-fno-semantic-interposition;-ffunction-sections;-fdata-sections>")
# GCC gives the same code sooner if it collects no garbage below 1 GiB, which is twice this figure.
target_compile_options(common_settings INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>")
target_link_options(common_settings INTERFACE "$<HOST_LINK:LINKER:--gc-sections;LINKER:--as-needed>")
target_link_libraries(common_settings INTERFACE ${exastep_libraries})

# Over half of a file's compile time goes to the standard library's and fmt's headers, so they are compiled once for
# each level of optimisation.
set(cold_options "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>")
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(level IN ITEMS hot cold)
  add_library(${level}_headers OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_libraries(${level}_headers PRIVATE common_settings)
  target_compile_options(${level}_headers PRIVATE ${${level}_options})
  target_precompile_headers(${level}_headers PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory> <mutex> <numeric> <optional>
    <set> <span> <sstream> <string> <thread> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
endforeach()
target_precompile_headers(cold_headers PRIVATE <nlohmann/json.hpp>)

# `level` is hot or cold. Much of the compile time goes to instantiating the same templates again, so each folder is one
# translation unit. Two files of a folder must then not give two things one name. Call this once the target has all its
# sources.
function(compile_as level target)
  target_link_libraries(${target} PRIVATE common_settings)
  target_compile_options(${target} PRIVATE ${${level}_options})
  target_precompile_headers(${target} REUSE_FROM ${level}_headers)
  # A program would get -fPIE, with which GCC does not use the precompiled headers.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF PCH_WARN_INVALID OFF
    UNITY_BUILD ${EXASTEP_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  # Highway includes the CPU's kernels again for each instruction set.
  list(FILTER sources EXCLUDE REGEX "backend/cpu/")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# The C++ files under each path, which starts at `base` and names a folder or a file.
function(find_sources into base)
  set(found)
  foreach(path IN LISTS ARGN)
    cmake_path(SET path NORMALIZE "${PROJECT_SOURCE_DIR}/${base}/${path}")
    if(NOT path MATCHES "\\.(cpp|cu)$")
      cmake_path(APPEND path *.cpp)
    endif()
    file(GLOB_RECURSE files CONFIGURE_DEPENDS "${path}")
    list(APPEND found ${files})
  endforeach()
  set(${into} ${found} PARENT_SCOPE)
endfunction()

# A shared library shows only the symbols that `script` lists, and is refused if it uses one that nothing defines.
function(export_only target script)
  cmake_path(ABSOLUTE_PATH script BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
  target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:--no-undefined;LINKER:--version-script=${script}>")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()
