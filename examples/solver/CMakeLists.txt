# A project of its own, which finds exastep as it is installed:
#   cmake -S examples/solver -B example-build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build example-build
cmake_minimum_required(VERSION 3.25)
project(solver_examples LANGUAGES C CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(exastep 0.1 REQUIRED)

add_executable(cavity cavity.cpp)
target_link_libraries(cavity PRIVATE exastep::exastep)

add_executable(plasma plasma.c)
target_link_libraries(plasma PRIVATE exastep::exastep m)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  find_package(MPI REQUIRED COMPONENTS Fortran)
  add_executable(thermostat thermostat.f90 "${exastep_FORTRAN_SOURCE}")
  target_link_libraries(thermostat PRIVATE exastep::exastep MPI::MPI_Fortran)
endif()
