# The layers of the source, from the bottom up. Each is a target, and may include and link only those listed before it.
# The build checks every #include against this file.
#
#   layer(FOLDER ...)  holds all sources under FOLDER, and becomes the target layer_FOLDER, with _ for /.
#     CORE             is part of libexastep_core.so. State that must exist once in a process can live only here: every
#                      other layer is a static library, of which the program and each module have their own copy.
#     ON LAYER         may use only LAYER and those before it.
#     FACE HEADER...   are all that another tool may include of this one.
#     WITH FOLDER...   belong to it too.
#     APART PATH...    are compiled into a module, not into the target. Paths start at FOLDER, which itself is `.`.
#     COLD PATH...     spend their time in libraries or waiting, so -O1 will do, which compiles in half the time.
#     HOT PATH...      are the exceptions to COLD.
include("${CMAKE_CURRENT_LIST_DIR}/LayerSyntax.cmake")

layer(src/base CORE)
layer(src/grid CORE)
layer(src/mpi CORE)

layer(src/expr)
layer(src/equation)
layer(src/stencil COLD . HOT expansion.cpp)

layer(src/backend APART gpu COLD host_surveys.cpp cpu/stencil/assembly.cpp cpu/stencil/native.cpp cpu/stencil/runner.cpp
  cpu/stencil/vector_code.cpp)
layer(src/transport APART nccl nvshmem)

layer(src/field)
layer(src/sweep)
layer(src/model)
layer(src/analysis)
layer(src/linear)
layer(src/time)
layer(src/api WITH include)
layer(src/system COLD .)
layer(src/part COLD . HOT solve/vectors.cpp)

layer(app/meter COLD .)
layer(app/record COLD .)
layer(app/io APART hdf5 plot tiff)
layer(app/store COLD .)
layer(app/problem COLD .)
layer(app/trace COLD .)
layer(app/run)
layer(app/embed)
layer(app/api COLD .)

layer(tools/results COLD . FACE blame.hpp figures.hpp json_view.hpp order.hpp packed_file.hpp power_model.hpp profile_text.hpp runs.hpp)
layer(tools/import COLD . FACE flat_rows.hpp logs/hosts.hpp source.hpp)
layer(tools/energy COLD . FACE clock_device.hpp clock_guard.hpp power_fit.hpp)
layer(tools/compare COLD . FACE groups.hpp records.hpp)
layer(tools/check COLD .)
layer(tools/tune COLD . HOT python search FACE host/child.hpp APART cuda)
layer(tools/bench COLD collectives fleet tables APART nccl nvshmem)
layer(tools/profile COLD . FACE check/sanitizer.hpp APART inject lesson/reducer.cpp)
layer(tools/plan COLD .)
layer(tools/doctor COLD .)
layer(tools/course COLD .)
layer(tools/report APART .)

layer(cli ON app/run COLD . APART tools)
layer(cli/tools COLD .)
layer(bindings ON tools/import APART python)

# vendor(PATTERN FOLDER...): only these folders may include a header whose name matches.
vendor("^mpi(-ext)?\\.h$" src/mpi include)
vendor("^mpi/mpi_call\\.hpp$" src/mpi src/api app/api tools/bench)
vendor("^hwloc" src/mpi)
vendor("^xbyak" src/backend/cpu)
vendor("^(cuda|nvrtc|cub/|cooperative_groups)"
  src/backend/gpu src/transport/nvshmem tools/tune/cuda tools/profile/lesson include)
vendor("^nccl" src/transport/nccl tools/bench/nccl)
vendor("^nvshmem" src/transport/nvshmem tools/bench/nvshmem)
vendor("^nvml" app/meter)
vendor("^nvtx" src/base tools/profile/inject)
vendor("^cupti" tools/profile/inject)
