#include "backend/cuda/programs.hpp"

#include <fmt/format.h>

namespace exastep::cuda {
namespace {

/// Blocks that must fit a multiprocessor. Eight strips get all the registers that a thread can have.
constexpr int strip_blocks = 8;
constexpr int face_blocks = 4;

gpu::Program program_of(const std::string& file, const std::string& settings, int architecture) {
  gpu::Program program{"backend/cuda/kernels/" + file, kernel_files(), architecture};
  program.files["settings.cuh"] = fmt::format("namespace exastep::cuda {{\n{}}}\n", settings);
  return program;
}

std::string constant(const char* name, int value) { return fmt::format("constexpr int {} = {};\n", name, value); }

std::string common_settings(const Terms& terms, Precision precision, bool measure, int min_blocks) {
  // Binding every member makes this fail to compile when Terms gains one.
  const auto& [dims, steady, averaging, resistance, source, capacity, mask, open_walls, scaled_norm] = terms;
  return fmt::format(
             "using Real = {};\n"
             "__device__ constexpr Terms terms{{{}, {}, {}, {}, {}, {}, {}, {}, {}}};\n"
             "constexpr bool measure = {};\n",
             precision == Precision::f32 ? "float" : "double", dims, steady, averaging, resistance, source, capacity,
             mask, open_walls, scaled_norm && measure, measure) +
         constant("min_blocks", min_blocks);
}

}  // namespace

KernelSource SweepPrograms::strips(int sweeps, bool measure) const {
  // Strips meet no wall and no fixed node, so problems that differ only in those share a kernel.
  Terms inner = terms;
  inner.held_mask = inner.open_walls = false;
  const std::string settings = common_settings(inner, precision, measure, strip_blocks) + constant("sweeps", sweeps) +
                               constant("lane_columns", tuning.lane_columns);
  return {program_of("strips.cuh", settings, architecture), "sweep_strips"};
}

KernelSource SweepPrograms::tiles(bool measure) const {
  const std::string settings =
      common_settings(terms, precision, measure, tuning.tile_blocks) + constant("thread_nodes", tuning.thread_nodes);
  return {program_of("tiles.cuh", settings, architecture), "sweep_tiles"};
}

KernelSource SweepPrograms::columns(bool measure) const {
  const std::string settings = common_settings(terms, precision, measure, tuning.column_blocks);
  return {program_of("columns.cuh", settings, architecture), "sweep_columns"};
}

KernelSource SweepPrograms::faces(bool measure) const {
  return {program_of("faces.cuh", common_settings(terms, precision, measure, face_blocks), architecture),
          "sweep_faces"};
}

KernelSource task_program(int dims, Precision precision, int architecture) {
  return {program_of("tasks.cuh", common_settings({.dims = dims}, precision, false, 1), architecture), "smooth_0"};
}

KernelSource copy_program(int word_bytes, int architecture) {
  static const std::map<int, const char*> words{{1, "char"}, {2, "short"}, {4, "int"}, {8, "int2"}, {16, "int4"}};
  return {program_of("copy.cuh", fmt::format("using Word = {};\n", words.at(word_bytes)), architecture), "copy_boxes"};
}

}  // namespace exastep::cuda
