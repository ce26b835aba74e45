find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_library(test_main OBJECT "${CMAKE_CURRENT_SOURCE_DIR}/support/main.cpp")
target_include_directories(test_main PUBLIC .)
# The public library comes first, so that tests of the API call what users call.
target_link_libraries(test_main PUBLIC exastep layer_tools_report GTest::gtest rapidcheck)
compile_as(cold test_main)

function(add_test_program name)
  find_sources(sources tests ${name})
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_main ${ARGN})
  compile_as(cold ${name}_tests)
endfunction()

# Open MPI needs these to start more ranks than cores, or as root in a container. Other MPIs ignore them.
# It would also bind the ranks of every small job to the first cores, where tests that run side by side would all meet.
# All ranks are on one machine, so NVSHMEM needs no network, and Open MPI saves 0.2 s a launch by looking for none.
set(mpi_environment NVSHMEM_REMOTE_TRANSPORT=none
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=^tcp,ofi,openib,uct OMPI_MCA_mtl=^ofi,psm,psm2
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

# A test program exits 77 if its back end cannot run here.
function(register name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "${mpi_environment};EXASTEP_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
endfunction()

# The tests run within `program_wrapper`, if that is set.
function(register_program backend label name area)
  register(program.${backend}.${name} ${label} ${program_wrapper}
    ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/program/test_${area}.py
    --program=$<TARGET_FILE:exastep_main> --launcher=${MPIEXEC_EXECUTABLE} --backend=${backend} ${ARGN})
endfunction()

# For a test that judges the GPU's times, or exchanges so often that waiting for turns on a shared GPU takes minutes.
function(run_alone name)
  set_property(TEST ${name} PROPERTY RUN_SERIAL ON)
  set_property(TEST ${name} APPEND PROPERTY LABELS alone)
endfunction()

set(uses_nvshmem "nvshmem or test_all_prints")

add_test_program(unit)
target_compile_definitions(unit_tests PRIVATE EXASTEP_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples"
  EXASTEP_COMPILER="${CMAKE_CXX_COMPILER}")
register(unit host unit_tests)
register_program(cpu host import import)
register_program(cpu host import_fleet import_fleet)
register_program(cpu host import_formats import_formats)
register_program(cpu host compare compare)

add_test_program(large)
add_test_program(contract)
foreach(backend IN ITEMS reference cpu cuda)
  set(label host)
  if(backend STREQUAL "cuda")
    set(label gpu)
  endif()
  foreach(ranks RANGE 1 4)
    set(command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:contract_tests> ${backend})
    register(contract.${backend}.${ranks} ${label} ${command} --gtest_filter=-Transports.*:Bench.*:Metering.*)
    if(NOT backend STREQUAL "reference")
      register(bench.${backend}.${ranks} ${label} ${command} --gtest_filter=Bench.*)
      register(transports.${backend}.${ranks} ${label} ${command} --gtest_filter=Transports.*)
    endif()
  endforeach()
  if(NOT backend STREQUAL "reference")
    register(large.${backend} ${label} large_tests ${backend})
    foreach(area IN ITEMS solve jacobi input output parallel restart)
      register_program(${backend} ${label} ${area} ${area})
    endforeach()
    register_program(${backend} ${label} transports transports -k "not (${uses_nvshmem})")
    register_program(${backend} ${label} nvshmem transports -k "${uses_nvshmem}")
  endif()
endforeach()

add_library(mock_link MODULE support/mock_link.cpp)
target_link_libraries(mock_link PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
register_program(cpu host bench bench)
register_program(cpu host bench_method bench_method)
register_program(cpu host bench_suite bench_suite)
register_program(cuda gpu bench_gpu bench_gpu)

include(Time.cmake)
include(Cluster.cmake)
include(Tuning.cmake)
include(ProfileKernels.cmake)
include(ProfileTrace.cmake)
include(Files.cmake)
include(Reports.cmake)

set_tests_properties(large.cpu large.cuda PROPERTIES RESOURCE_LOCK memory SKIP_REGULAR_EXPRESSION SKIPPED)

# Where ranks share a GPU, NVSHMEM names its shared memory alike in every job of a machine.
set_tests_properties(transports.cuda.2 transports.cuda.3 transports.cuda.4 program.cuda.nvshmem
  bench.cuda.2 bench.cuda.3 bench.cuda.4
  PROPERTIES RESOURCE_LOCK nvshmem)

register(transports.tcp host env RANKS_EACH=2 LEAST_BYTES=1000000 ${PROJECT_SOURCE_DIR}/scripts/two-hosts
  ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:contract_tests> cpu --gtest_filter=Transports.*:Api.*)

if(EXASTEP_WITH_CUDA AND EXASTEP_NVTX_INCLUDE_DIR)
  add_library(nvtx_log MODULE support/nvtx_log.cpp)
  target_include_directories(nvtx_log SYSTEM PRIVATE ${EXASTEP_NVTX_INCLUDE_DIR})
endif()

if(EXASTEP_WITH_CUDA)
  add_test_program(cuda cuda_backend)
  register(cuda.without_gpu host cuda_tests --gtest_filter=-Mocked.*)
endif()

include(Mocked.cmake)
