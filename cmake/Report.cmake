# `exastep report` is a module, so the rest builds and runs where its libraries are absent.
set(EXASTEP_REPORT AUTO CACHE STRING "Build `exastep report`: ON, OFF, or AUTO for when its libraries are found")
set_property(CACHE EXASTEP_REPORT PROPERTY STRINGS AUTO ON OFF)

set(EXASTEP_WITH_REPORT OFF)
set(EXASTEP_WITH_PAGE OFF)
if(EXASTEP_REPORT)
  find_package(LibArchive QUIET)
  find_package(OpenSSL QUIET COMPONENTS Crypto)
  find_file(EXASTEP_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js DOC "Chart.js 3, in one file")
  find_file(EXASTEP_MUSTACHE_HEADER mustache.hpp PATH_SUFFIXES kainjow DOC "kainjow's Mustache")
  if(LibArchive_FOUND AND OpenSSL_FOUND)
    set(EXASTEP_WITH_REPORT ON)
    if(EXASTEP_CHART_JS AND EXASTEP_MUSTACHE_HEADER)
      set(EXASTEP_WITH_PAGE ON)
    endif()
  endif()
  if(NOT EXASTEP_WITH_PAGE AND NOT EXASTEP_REPORT STREQUAL "AUTO")
    message(FATAL_ERROR "EXASTEP_REPORT is ON, but libarchive, OpenSSL, Chart.js or kainjow's Mustache was not "
                        "found; see docs/building.md")
  endif()
endif()
message(STATUS "exastep report: ${EXASTEP_WITH_REPORT}; its HTML pages: ${EXASTEP_WITH_PAGE}")

if(EXASTEP_WITH_REPORT)
  add_module(report FOR exastep_program COLD tools/report app/io/plot/canvas.cpp
    LINKS layer_tools_report "${CAIRO_LIBRARY}" LibArchive::LibArchive OpenSSL::Crypto)
  # Charts and sections are aggregates whose last members start empty.
  target_compile_options(exastep_report PRIVATE -Wno-missing-field-initializers)
  target_include_directories(exastep_report SYSTEM PRIVATE "${CAIRO_INCLUDE_DIR}")
endif()

if(EXASTEP_WITH_PAGE)
  set(page "${PROJECT_SOURCE_DIR}/tools/report/page")
  add_custom_command(
    OUTPUT page_assets.cpp
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${page}" "-DCHART_JS=${EXASTEP_CHART_JS}" -DOUTPUT=page_assets.cpp
            -P "${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake"
    DEPENDS "${page}/page.html" "${page}/page.css" "${page}/page.js" "${EXASTEP_CHART_JS}" cmake/EmbedPage.cmake
    VERBATIM)
  target_sources(exastep_report PRIVATE page_assets.cpp)
  # A copy, since the header's own folder may hold other libraries' headers.
  configure_file("${EXASTEP_MUSTACHE_HEADER}" report/kainjow/mustache.hpp COPYONLY)
  target_include_directories(exastep_report SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/report")
  target_compile_definitions(exastep_report PRIVATE EXASTEP_WITH_PAGE)
endif()
