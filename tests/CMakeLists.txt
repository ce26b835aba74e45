find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC exastep GTest::gtest rapidcheck)

function(add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_main ${ARGN})
endfunction()

# Open MPI needs these to start more ranks than cores, or as root in a container. Other MPIs ignore them.
set(mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=^tcp OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

# A test program exits 77 if its back end cannot run here.
function(register name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "${mpi_environment};EXASTEP_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
endfunction()

add_test_program(unit)
register(unit host unit_tests)

add_test_program(large)
add_test_program(contract hwy::hwy)
foreach(backend IN ITEMS reference cpu cuda)
  set(label host)
  if(backend STREQUAL "cuda")
    set(label gpu)
  endif()
  register(contract.${backend}.1 ${label} contract_tests ${backend})
  foreach(ranks RANGE 2 4)
    register(contract.${backend}.${ranks} ${label}
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:contract_tests> ${backend})
  endforeach()
  if(NOT backend STREQUAL "reference")
    register(large.${backend} ${label} large_tests ${backend})
    foreach(area IN ITEMS solve jacobi input output)
      register(program.${backend}.${area} ${label}
        ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/program/test_${area}.py
        --program=$<TARGET_FILE:exastep_program> --launcher=${MPIEXEC_EXECUTABLE} --backend=${backend})
    endforeach()
  endif()
endforeach()

set_tests_properties(large.cpu large.cuda PROPERTIES RESOURCE_LOCK memory SKIP_REGULAR_EXPRESSION SKIPPED)

if(EXASTEP_WITH_CUDA)
  add_test_program(cuda exastep_cuda)
  register(cuda.without_gpu host cuda_tests)
endif()
