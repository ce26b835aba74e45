// One sweep of a user's equations, as every back end runs it. It holds no name and no text of theirs.
#pragma once

#include "base/precision.hpp"
#include "stencil/graph.hpp"

namespace exastep::stencil {

enum class Opcode {
  constant,
  scalar,  ///< One of the numbers that the host works out for each sweep.
  line,    ///< One of the arrays that it works out once, which vary along some axes only.
  read,    ///< A buffer.
  noise,
  round,  ///< To the stored precision.
  entry,  ///< At the place a of the line b, which has no axes but a table.
  real,
  fused,        ///< a * b + c, rounded once like the next two.
  fused_minus,  ///< a * b - c
  minus_fused,  ///< c - a * b
};

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
struct Instruction {
  Opcode opcode = Opcode::constant;
  int index = 0;  ///< Of the scalar, the line, the buffer or the noise.
  Point offset{};
  std::array<int, 3> operands{-1, -1, -1};  ///< Earlier instructions.
  Operation operation = Operation::constant;
  double constant = 0;

  [[nodiscard]] bool is_leaf() const { return operands[0] < 0; }
};

/// Each instruction is rounded to the precision of the arithmetic. No back end may fuse or reorder them.
struct Code {
  std::vector<Instruction> instructions;
  std::vector<int> results;

  /// Roughly, in additions.
  [[nodiscard]] int cost() const;
};

/// Values at every node, that later stages read.
struct Buffer {
  int node = 0;
  GhostRule rule{};
  std::array<Code, max_sides> sides{};  ///< Each gives its SideData, unless it is even.
};

/// One loop over the nodes. It loads one of the program's inputs, or else runs code.
struct Stage {
  /// Those that some nodes may lie near.
  enum class Sides { none, of_x, all };

  std::vector<int> buffers{};  ///< That it writes.
  int input = -1;
  /// It runs within the sides, and ghosts follow from its buffers' rules. Otherwise it runs beyond them too.
  bool is_bounded = false;
  Code code{};
  Code inner{};    ///< The same bits for less, at nodes that lie `margin` or more from every side.
  Code ends{};     ///< The same at nodes that may lie near a side of x, as every row has some.
  int margin = 0;  ///< 0 if all are the same.

  [[nodiscard]] const Code& code_for(Sides sides) const {
    return *std::array{&inner, &ends, &code}[static_cast<int>(sides)];
  }
};

struct Line {
  int node = 0;
  unsigned axes = 0;
};

struct Output {
  int buffer = 0;
  int feeds = -1;         ///< The input that it replaces in the next sweep, if any.
  bool is_tally = false;  ///< It is a sum that is kept in place: its array is that of the input that it feeds.
};

struct Program {
  Domain domain;
  Precision stored = Precision::f64;      ///< Of the inputs and the outputs.
  Precision arithmetic = Precision::f64;  ///< Of all else.
  bool is_set_up = false;                 ///< As in Wanted.
  bool masks_sides = false;
  bool has_noise = false;
  Noise noise{};
  std::vector<Stage> stages{};
  std::vector<Buffer> buffers{};
  std::vector<Output> outputs{};
  int inputs = 0;  ///< The caller's, and then one for each of `statics`.
  /// Terms that never change, but are too costly to work out in each sweep. Their arrays include the ghosts.
  std::vector<int> statics{};
  std::vector<Line> lines{};
  std::vector<int> scalars{};  ///< Their terms. Those from `first_changing` on differ from sweep to sweep.
  int first_changing = 0;
  Index radius = 0;  ///< How far a sweep reaches, in buffers and in lines.

  /// Whether its outputs are the next sweep's inputs.
  [[nodiscard]] bool is_step() const { return outputs.front().feeds >= 0; }
  /// A pass gets the scalars that do not change, and then the others of each sweep.
  [[nodiscard]] int changing_scalars() const { return static_cast<int>(scalars.size()) - first_changing; }
  [[nodiscard]] int scalar_place(int scalar, int sweep) const {
    return scalar < first_changing ? scalar : scalar + sweep * changing_scalars();
  }
  /// Of a node away from the sides.
  [[nodiscard]] int cost() const;
  /// The most sweeps whose scalars fit a kernel's arguments, beside the addresses of all arrays.
  [[nodiscard]] int most_sweeps() const;
};

/// What a program is to work out.
struct Wanted {
  std::vector<Value> outputs;  ///< One that is not `bounded` is worked out beyond the sides too.
  std::vector<int> feeds{};    ///< As in Output. Empty for none.
  int tallies = 0;             ///< So many of the last outputs are tallies.
  int inputs = 0;
  /// It runs once, in f64, and so stores no term but a datum beforehand.
  bool is_set_up = false;
  /// No value beyond a side changes an output within the sides, so a back end need not fill ghosts.
  bool masks_sides = false;
};
// NOLINTEND(readability-redundant-member-init)

/// Decides what the host works out, what is stored between stages, and which operations are fused. None of that depends
/// on the back end. Throws TooComplex.
Program compile(const Graph& graph, const Wanted& wanted, Precision precision, std::uint64_t seed);

/// Where a line's values lie beside a block's arrays. Its strides are 0 along the axes that it lacks, and rows that it
/// has are as far apart as the block's.
Layout line_layout(const Layout& block, unsigned axes);

}  // namespace exastep::stencil
