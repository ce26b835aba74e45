// The steps of a FreshSolve. Of the settings it uses Real and the signature.
#include "backend/direct/fresh_steps.hpp"
#include "backend/gpu/kernels/common.cuh"
#include "backend/gpu/kernels/shares.cuh"

namespace exastep::cuda {

using direct::FreshSolve;
using Node = direct::FreshNode<Real>;

template <class Visit>
EXASTEP_INLINE void visit_nodes(const FreshSolve& solve, const Operator<Real>& op, const FreshBoxes& boxes,
                                Visit visit) {
  int part = 0;
  while (blockIdx.x >= boxes.first_blocks[part + 1]) ++part;
  const unsigned block = blockIdx.x - boxes.first_blocks[part];
  const unsigned blocks = boxes.first_blocks[part + 1] - boxes.first_blocks[part];
  if (part == 0) {
    for_own_nodes(boxes.each[0], block, blocks,
                  [&](const Index* at, unsigned) { visit(Node(solve, op, signature, at, true)); });
  } else {
    for_own_nodes(boxes.each[part], block, blocks,
                  [&](const Index* at, unsigned) { visit(Node(solve, op, signature, at, false)); });
  }
}

#define EXASTEP_FRESH_KERNEL(name, least_blocks)                                                \
  extern "C" __global__ void __launch_bounds__(array_threads, least_blocks)                     \
      name(const __grid_constant__ FreshSolve solve, const __grid_constant__ Operator<Real> op, \
           const __grid_constant__ FreshBoxes boxes, [[maybe_unused]] direct::Audit* results)

EXASTEP_FRESH_KERNEL(load_nodes, fresh_blocks) {
  visit_nodes(solve, op, boxes, [&](const Node& node) {
    if (!node.load()) *solve.refused = solve.serial;
  });
}

EXASTEP_FRESH_KERNEL(place_nodes, fresh_blocks) {
  if (!solve.is_refused()) visit_nodes(solve, op, boxes, [](const Node& node) { node.place(); });
}

EXASTEP_FRESH_KERNEL(audit_nodes, audit_blocks) {
  direct::Audit found;
  if (solve.is_refused()) {
    found.integral = __longlong_as_double(-1);
  } else {
    visit_nodes(solve, op, boxes, [&](const Node& node) { node.audit(found); });
  }
  publish(found, results);
}

}  // namespace exastep::cuda
