#pragma once

#include "backend/cpu/stencil/machine.hpp"

namespace exastep::cpu {

bool varies_along_x(const stencil::Program& program, const stencil::Instruction& leaf);

/// Code as the machine's orders. Their operands are first the results, then the leaves, and then the temporaries.
struct Assembly {
  Assembly(const stencil::Program& program, const stencil::Code& code);

  std::vector<Order> orders;
  std::vector<stencil::Instruction> leaves;
  int temporaries = 0;  ///< Of `block_bytes` each.
};

}  // namespace exastep::cpu
