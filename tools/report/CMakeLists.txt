file(GLOB sources CONFIGURE_DEPENDS *.cpp crate/*.cpp page/*.cpp sections/*.cpp)
add_library(exastep_report MODULE ${sources} "${PROJECT_SOURCE_DIR}/app/io/plot/canvas.cpp")
set_target_properties(exastep_report PROPERTIES CXX_VISIBILITY_PRESET hidden)
# A report's time goes into libraries, and this level compiles in half the time of -O3.
target_compile_options(exastep_report PRIVATE $<$<CONFIG:Release>:-O1>)
# Charts and sections are aggregates whose last members start empty.
target_compile_options(exastep_report PRIVATE -Wno-missing-field-initializers)
target_include_directories(exastep_report SYSTEM PRIVATE "${CAIRO_INCLUDE_DIR}")
target_link_libraries(exastep_report
  PRIVATE exastep nlohmann_json::nlohmann_json "${CAIRO_LIBRARY}" LibArchive::LibArchive OpenSSL::Crypto)
compile_by_folder(exastep_report)

if(EXASTEP_WITH_PAGE)
  set(embed "${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake")
  add_custom_command(
    OUTPUT page_assets.cpp
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page" "-DCHART_JS=${EXASTEP_CHART_JS}"
            -DOUTPUT=page_assets.cpp -P "${embed}"
    DEPENDS page/page.html page/page.css page/page.js "${EXASTEP_CHART_JS}" "${embed}"
    VERBATIM)
  target_sources(exastep_report PRIVATE page_assets.cpp)
  # A copy, since the header's own folder may hold other libraries' headers.
  configure_file("${EXASTEP_MUSTACHE_HEADER}" include/kainjow/mustache.hpp COPYONLY)
  target_include_directories(exastep_report SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
  set_source_files_properties(page/page.cpp PROPERTIES COMPILE_DEFINITIONS EXASTEP_WITH_PAGE)
endif()
