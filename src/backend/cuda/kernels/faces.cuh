// One 3D sweep of the nodes on walls, after the column kernel. Among its packets they would make warps diverge.
#include "backend/cuda/kernels/common.cuh"

namespace exastep::cuda {

extern "C" __global__ void __launch_bounds__(face_threads, min_blocks)
    sweep_faces(const __grid_constant__ PassArguments<Real> pass, const __grid_constant__ Faces faces) {
  const Range& face = faces.boxes[blockIdx.y];
  const Index columns = face.hi[0] - face.lo[0];
  const Index rows = face.hi[1] - face.lo[1];
  const Index nodes = columns * rows * (face.hi[2] - face.lo[2]);
  Real squares = 0;
  for (Index node = Index{blockIdx.x} * face_threads + threadIdx.x; node < nodes;
       node += Index{gridDim.x} * face_threads) {
    const Index at[3] = {face.lo[0] + node % columns, face.lo[1] + node / columns % rows,
                         face.lo[2] + node / columns / rows};
    if (is_held(pass.op, terms, at)) continue;
    const Update<Real> result = update_at(pass.op, terms, pass.in, at);
    pass.out[index_in(pass.op, at)] = result.value;
    if (measure && contains(pass.counted, at)) squares = add_square(pass.op, result.residual, squares);
  }
  if (measure) {
    __shared__ BlockSums<face_threads / warp_size> sums;
    sums.add(0, squares);
    sums.publish(pass);
  }
}

}  // namespace exastep::cuda
