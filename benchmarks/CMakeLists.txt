# The baseline gets every advantage that a user would give it, so it runs only on the machine that built it.
add_executable(plain_jacobi plain_jacobi.cpp)
target_compile_options(plain_jacobi PRIVATE -O3 -march=native)
target_link_libraries(plain_jacobi PRIVATE OpenMP::OpenMP_CXX)
