# What the GPU transports need beyond CUDA. Each is optional, and a build without it says so when it is asked for.
set(EXASTEP_WITH_NVCC OFF)
set(EXASTEP_WITH_NCCL OFF)
set(EXASTEP_WITH_NVSHMEM OFF)

if(EXASTEP_WITH_CUDA)
  find_path(EXASTEP_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})

  find_path(NCCL_INCLUDE_DIR nccl.h
    HINTS ${NCCL_HOME} ENV NCCL_HOME ENV NCCL_ROOT ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2
    HINTS ${NCCL_HOME} ENV NCCL_HOME ENV NCCL_ROOT "${NCCL_INCLUDE_DIR}/.." ${CUDAToolkit_LIBRARY_DIR}
    PATH_SUFFIXES lib lib64)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    # Registered buffers came with 2.19.
    file(STRINGS "${NCCL_INCLUDE_DIR}/nccl.h" registers REGEX ncclCommRegister)
    if(registers)
      set(EXASTEP_WITH_NCCL ON)
      add_library(exastep::nccl INTERFACE IMPORTED)
      target_include_directories(exastep::nccl INTERFACE "${NCCL_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
      target_link_libraries(exastep::nccl INTERFACE "${NCCL_LIBRARY}")
    else()
      message(WARNING "The NCCL in ${NCCL_INCLUDE_DIR} is older than 2.19, and is left out")
    endif()
  endif()

  # NVIDIA's Python wheel is the easiest way to NVSHMEM, so look where it unpacks too.
  execute_process(COMMAND python3 -c "import nvidia.nvshmem as wheel; print(wheel.__path__[0])"
    OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(places ${NVSHMEM_HOME} ENV NVSHMEM_HOME ENV NVSHMEM_ROOT ${wheel})
  find_path(NVSHMEM_INCLUDE_DIR nvshmem_host.h HINTS ${places} PATH_SUFFIXES include)
  find_library(NVSHMEM_HOST_LIBRARY NAMES nvshmem_host libnvshmem_host.so.3 HINTS ${places} PATH_SUFFIXES lib lib64)
  find_library(NVSHMEM_DEVICE_LIBRARY nvshmem_device HINTS ${places} PATH_SUFFIXES lib lib64)
  set(found_nvshmem OFF)
  if(NVSHMEM_INCLUDE_DIR AND NVSHMEM_HOST_LIBRARY AND NVSHMEM_DEVICE_LIBRARY)
    set(found_nvshmem ON)
  endif()

  # Only NVSHMEM's kernels, the reduction lesson and some examples need nvcc.
  if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
  endif()
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(EXASTEP_WITH_NVCC ON)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)
      if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
        list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real)
      endif()
    endif()
    set(CMAKE_CUDA_STANDARD 17)
    enable_language(CUDA)
  endif()

  if(found_nvshmem AND EXASTEP_WITH_NVCC)
    add_library(exastep::nvshmem INTERFACE IMPORTED)
    target_include_directories(exastep::nvshmem INTERFACE "${NVSHMEM_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(exastep::nvshmem INTERFACE "${NVSHMEM_DEVICE_LIBRARY}" "${NVSHMEM_HOST_LIBRARY}")
    # A wheel that came with some other package may be for another CUDA, and must not break the build.
    if(NOT EXASTEP_NVSHMEM_LINKS)
      try_compile(EXASTEP_NVSHMEM_LINKS SOURCE_FROM_CONTENT trial.cu [[
        #include <nvshmem.h>
        __global__ void trial(int* rank) { *rank = nvshmem_my_pe(); }
        int main() { nvshmem_finalize(); }
        ]] CMAKE_FLAGS -DCMAKE_CUDA_SEPARABLE_COMPILATION=ON LINK_LIBRARIES exastep::nvshmem OUTPUT_VARIABLE log)
    endif()
    if(EXASTEP_NVSHMEM_LINKS)
      set(EXASTEP_WITH_NVSHMEM ON)
    else()
      message(WARNING "${NVSHMEM_DEVICE_LIBRARY} does not link with this CUDA, and is left out:\n${log}")
    endif()
  endif()
endif()
message(STATUS "exastep's NCCL transport: ${EXASTEP_WITH_NCCL}; its NVSHMEM transports: ${EXASTEP_WITH_NVSHMEM}")
