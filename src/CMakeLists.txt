set(root "${PROJECT_SOURCE_DIR}")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${root}/app/*.cpp ${root}/tools/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(gpu|cuda|nccl|nvshmem|tiff|hdf5|plot|report|inject)/|lesson/reducer")
add_custom_command(OUTPUT grammar.cpp DEPENDS expr/grammar.y VERBATIM
  COMMAND "${BISON_EXECUTABLE}" -Wall -o grammar.cpp "${CMAKE_CURRENT_SOURCE_DIR}/expr/grammar.y")
add_library(exastep SHARED ${sources} grammar.cpp)
add_library(exastep::exastep ALIAS exastep)
# An installed exastep has only the public headers, which need nothing but MPI.
target_include_directories(exastep PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR};${root};${PROJECT_SOURCE_DIR}/include>"
  $<INSTALL_INTERFACE:include>)
target_compile_definitions(exastep PUBLIC $<BUILD_INTERFACE:EXASTEP_VERSION="${PROJECT_VERSION}">)
target_compile_features(exastep INTERFACE cxx_std_17)
target_compile_options(exastep PRIVATE -fno-semantic-interposition)
target_link_libraries(exastep
  PUBLIC $<BUILD_INTERFACE:fmt::fmt> MPI::MPI_CXX
  PRIVATE Threads::Threads OpenMP::OpenMP_CXX hwy::hwy nlohmann_json::nlohmann_json PNG::PNG
          tomlplusplus::tomlplusplus Eigen3::Eigen ${CMAKE_DL_LIBS})
# glibc has iconv, but a prefix with GNU libiconv, such as conda's, brings a header that renames its functions.
find_library(EXASTEP_ICONV_LIBRARY iconv)
if(EXASTEP_ICONV_LIBRARY)
  target_link_libraries(exastep PRIVATE ${EXASTEP_ICONV_LIBRARY})
endif()
precompile_common_headers(exastep)
optimise_little(exastep app/meter app/store app/trace app/problem app/record tools/clocks tools/doctor tools/energy tools/plan tools/tune
  tools/tune/kernel tools/profile tools/profile/check tools/profile/kernels tools/profile/trace tools/profile/binary
  tools/profile/trace/input tools/profile/records tools/bench/tables)
# Multigrid's steps pass vectors that they are not compiled for, but they are always inlined into code that is.
# They need only agree to a tolerance, so the compiler may fuse their operations.
set_source_files_properties(backend/cpu/task_rows.cpp PROPERTIES COMPILE_OPTIONS "-Wno-psabi;-ffp-contract=fast"
  SKIP_PRECOMPILE_HEADERS ON)

file(GLOB cli_sources CONFIGURE_DEPENDS ${root}/cli/*.cpp ${root}/cli/tools/*.cpp)
add_executable(exastep_program ${cli_sources})
set_target_properties(exastep_program PROPERTIES OUTPUT_NAME exastep)
target_link_libraries(exastep_program PRIVATE exastep CLI11::CLI11)
target_compile_options(exastep_program PRIVATE $<$<CONFIG:Release>:-O1>)

if(EXASTEP_WITH_CUDA)
  file(GLOB kernels CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" base/stored.hpp base/sums.hpp
    equation/signature.hpp equation/update.hpp equation/operator.hpp backend/findings.hpp
    backend/gpu/kernels/*.cuh backend/gpu/kernels/*.hpp backend/multigrid/couplings.hpp backend/multigrid/*_steps.hpp
    ../include/exastep/*.cuh)
  add_custom_command(
    OUTPUT kernel_files.cpp
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}" "-DFILES=${kernels}" -DOUTPUT=kernel_files.cpp
            -P "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake"
    DEPENDS ${kernels} "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake"
    VERBATIM)
  # The program never links this: like the transports' modules, it is loaded when it is asked for.
  file(GLOB cuda_sources CONFIGURE_DEPENDS backend/gpu/cuda/*.cpp backend/gpu/*.cpp ${root}/tools/tune/cuda/*.cpp)
  add_library(exastep_cuda SHARED ${cuda_sources} kernel_files.cpp)
  target_include_directories(exastep_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # CUDA::nvrtc would also link the driver's stub in older CMakes.
  target_link_libraries(exastep_cuda PUBLIC exastep "${CUDA_nvrtc_LIBRARY}" PRIVATE ${CMAKE_DL_LIBS})
endif()

if(EXASTEP_WITH_CUDA AND EXASTEP_NVTX_INCLUDE_DIR)
  set_source_files_properties(base/phase.cpp PROPERTIES COMPILE_DEFINITIONS EXASTEP_WITH_NVTX
    COMPILE_OPTIONS "-isystem;${EXASTEP_NVTX_INCLUDE_DIR}" SKIP_PRECOMPILE_HEADERS ON)
endif()

if(EXASTEP_WITH_NCCL)
  add_library(exastep_nccl MODULE transport/nccl/communicators.cpp transport/nccl/nccl.cpp ${root}/tools/bench/nccl/library.cpp)
  target_link_libraries(exastep_nccl PRIVATE exastep exastep::nccl)
endif()

if(EXASTEP_WITH_NVSHMEM)
  add_library(exastep_nvshmem_kernels OBJECT transport/nvshmem/kernels.cu ${root}/tools/bench/nvshmem/kernels.cu)
  target_include_directories(exastep_nvshmem_kernels PRIVATE . ${root})
  target_link_libraries(exastep_nvshmem_kernels PUBLIC exastep::nvshmem)
  file(GLOB nvshmem_sources CONFIGURE_DEPENDS transport/nvshmem/*.cpp ${root}/tools/bench/nvshmem/library.cpp)
  add_library(exastep_nvshmem MODULE ${nvshmem_sources})
  target_link_libraries(exastep_nvshmem PRIVATE exastep exastep_nvshmem_kernels)
  set_target_properties(exastep_nvshmem_kernels exastep_nvshmem PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
endif()

include(${root}/tools/profile/Lesson.cmake)
include(${root}/tools/profile/Trace.cmake)

if(EXASTEP_WITH_REPORT)
  add_subdirectory(${root}/tools/report report)
endif()

foreach(target IN ITEMS exastep exastep_program exastep_cuda exastep_nvshmem exastep_inject)
  if(TARGET ${target})
    compile_by_folder(${target})
  endif()
endforeach()

foreach(module IN ITEMS cuda nccl nvshmem report)
  if(TARGET exastep_${module})
    add_dependencies(exastep_program exastep_${module})
  else()
    file(REMOVE "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libexastep_${module}.so")
  endif()
endforeach()
