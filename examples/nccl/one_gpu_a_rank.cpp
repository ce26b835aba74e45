// Each MPI rank drives one GPU:  mpirun -np 4 nccl_one_gpu_a_rank
#include "launched.hpp"

int main() {
  const Launched job;
  // Where a batch system shows each rank only its own GPU, that is GPU 0.
  const Summand summand(job.local_rank % count_gpus(), job.rank);
  ncclComm_t communicator = nullptr;
  check(ncclCommInitRank(&communicator, job.ranks, job.id, job.rank));

  summand.all_reduce(communicator);

  summand.check_sum(job.ranks);
  check(ncclCommDestroy(communicator));
}
