// Sums the fluxes of sides or regions. The signature is an argument, so that few are compiled.
#pragma once

#include "backend/gpu/kernels/exact_sums.cuh"
#include "backend/gpu/kernels/shares.cuh"

namespace exastep::cuda {

/// Each blockIdx.y takes one piece.
extern "C" __global__ void __launch_bounds__(array_threads, 2)
    sum_fluxes(const __grid_constant__ Surveyed<Stored> block, const __grid_constant__ FluxData data,
               const FluxPiece* pieces, Digits* sums) {
  const FluxPiece piece = pieces[blockIdx.y];
  const auto sum_of = [&](int which) { return sums + (which < flux_sums ? which : which + piece.part); };
  Expansion<double> fronts[flux_sums + 1];
  for_own_nodes(piece, [&](const Index* at, unsigned number) {
    add_flux(block, data, piece.part, at, piece.first + number,
             [&](int which, double term) { add_term(fronts[which], term, sum_of(which)); });
  });
  EXASTEP_UNROLL
  for (int which = 0; which <= flux_sums; ++which) flush(fronts[which], sum_of(which));
}

}  // namespace exastep::cuda
