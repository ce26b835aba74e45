#include <fmt/format.h>

#include <map>

#include "backend/gpu/stencil/source.hpp"

namespace exastep::cuda {
namespace {

/// Writes each stage once for each offset at which it is read. The compiler drops what is not used.
class NodeWriter {
 public:
  NodeWriter(const stencil::Program& program, stencil::Stage::Sides sides) : program_(program), sides_(sides) {}

  /// For a node and those above it, in `planes` planes.
  std::string write(int planes) && {
    is_column_ = planes > 1;
    const std::string head = fmt::format(
        "EXASTEP_INLINE void run_{}(const StencilPass& pass, const Bindings& bound, Index place, Index x, Index y, "
        "Index z) {{\n",
        std::array{"inner", "ends", "any"}[static_cast<int>(sides_)]);

    std::string stores;
    for (int plane = 0; plane < planes; ++plane) {
      for (std::size_t i = 0; i < program_.outputs.size(); ++i) stores += store_of(i, plane);
    }
    // The compiler moves no load up past a store or a division.
    return head + loads_ + text_ + stores + "}\n";
  }

 private:
  std::string store_of(std::size_t output, int plane) {
    const stencil::Output& own = program_.outputs[output];
    const std::string value = value_of(own.buffer, {0, 0, plane});
    std::string store =
        fmt::format("bound.outputs[{}][place + {} * pass.places.stride[2]] = narrowed({});\n", output, plane, value);
    const auto fed = std::ranges::find(program_.stages, own.feeds, &stencil::Stage::input);
    if (!own.is_tally || fed == program_.stages.end()) return store;
    // A tally changes at few nodes, and elsewhere costs no store, or not even a load.
    return fmt::format("if (differ({}, {})) {}", value, value_of(fed->buffers.front(), {0, 0, plane}), store);
  }

  // NOLINTBEGIN(misc-no-recursion): as deep as there are stages
  std::string value_of(int buffer, const Point& offset) {
    if (const auto known = names_.find({buffer, offset}); known != names_.end()) return known->second;
    const stencil::Stage& stage = *std::ranges::find_if(
        program_.stages, [&](const stencil::Stage& each) { return std::ranges::count(each.buffers, buffer) > 0; });
    const std::string prefix = fmt::format("v{}_", ++written_);
    if (stage.input >= 0) {
      (is_column_ ? loads_ : text_) += fmt::format(
          "const Real {} = widened(bound.inputs[{}][place + {} + {} * pass.places.stride[1] + {} * "
          "pass.places.stride[2]]);\n",
          prefix, stage.input, offset[0], offset[1], offset[2]);
      return names_[{buffer, offset}] = prefix;
    }
    const auto leaf = [&](const stencil::Instruction& each) {
      if (each.opcode == stencil::Opcode::scalar) return fmt::format("bound.scalars[{}]", each.index);
      const Point at = stencil::moved(offset, each.offset);
      if (each.opcode == stencil::Opcode::read) return value_of(each.index, at);
      return leaf_at(program_, each, "0",
                     {fmt::format("x + {}", at[0]), fmt::format("y + {}", at[1]), fmt::format("z + {}", at[2])});
    };
    const std::vector<std::string> results = write_code(stage.code_for(sides_), prefix, leaf, text_);
    for (std::size_t i = 0; i < results.size(); ++i) names_[{stage.buffers[i], offset}] = results[i];
    return names_[{buffer, offset}];
  }
  // NOLINTEND(misc-no-recursion)

  const stencil::Program& program_;
  stencil::Stage::Sides sides_;
  bool is_column_ = false;
  std::string loads_;  ///< Of a column. Longer code has no registers to hold them all.
  std::string text_;
  std::map<std::pair<int, Point>, std::string> names_;
  int written_ = 0;
};

}  // namespace

/// Longer code would run out of registers.
int column_height(const stencil::Program& program) {
  const Index load = Index{program.cost()} * bytes_of(program.arithmetic);
  if (program.domain.dims == 2 || !program.is_step() || load > 1000) return 1;
  return program.arithmetic == Precision::f32 && load <= 500 ? 4 : 2;
}

KernelSource node_source(const stencil::Program& program, int architecture) {
  using enum stencil::Stage::Sides;
  const int height = column_height(program);
  std::string generated;
  for (const auto sides : {none, of_x, all}) generated += NodeWriter(program, sides).write(sides == none ? height : 1);
  // A column waits for all of its loads, which takes many warps to hide. With 0, the compiler chooses.
  const int of_columns = program.arithmetic == Precision::f32 ? 4 : 3;
  const int blocks = height > 1 ? of_columns : 0;
  const std::string settings =
      fmt::format("constexpr int column_height = {};\nconstexpr int min_blocks = {};\n", height, blocks);
  return stencil_source(program, "stencil_nodes", 1, settings, generated, architecture);
}

}  // namespace exastep::cuda
