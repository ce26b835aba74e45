# Without SQLite, `profile --import` reads only nsys's CSV.
find_package(SQLite3 QUIET)
if(SQLite3_FOUND)
  target_link_libraries(exastep PRIVATE SQLite::SQLite3)
  set_source_files_properties(${root}/tools/profile/trace/input/nsys_sqlite.cpp PROPERTIES
    COMPILE_DEFINITIONS EXASTEP_WITH_SQLITE SKIP_PRECOMPILE_HEADERS ON)
endif()

# The library that `profile` has CUDA load into a user's program. That program may bring any MPI and any libstdc++, so
# this one links neither libexastep nor a shared libstdc++, and shows only its two entry points.
if(EXASTEP_WITH_CUDA AND EXASTEP_NVTX_INCLUDE_DIR AND TARGET CUDA::cupti)
  file(GLOB inject_sources CONFIGURE_DEPENDS ${root}/tools/profile/inject/*.cpp)
  add_library(exastep_inject MODULE ${inject_sources})
  target_include_directories(exastep_inject PRIVATE . ${root})
  target_include_directories(exastep_inject SYSTEM PRIVATE
    ${CUDAToolkit_CUPTI_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS} ${EXASTEP_NVTX_INCLUDE_DIR})
  cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_folder)
  target_compile_definitions(exastep_inject PRIVATE EXASTEP_CUPTI_FOLDER="${cupti_folder}")
  target_link_libraries(exastep_inject PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(exastep_inject PRIVATE -static-libstdc++ LINKER:-z,nodelete
    "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/inject/exports.map")
  add_dependencies(exastep_program exastep_inject)
  install(TARGETS exastep_inject LIBRARY DESTINATION lib)
else()
  file(REMOVE "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libexastep_inject.so")
endif()
