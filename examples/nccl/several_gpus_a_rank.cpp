// Each MPI rank drives several GPUs, two unless a number is given:  mpirun -np 2 nccl_several_gpus_a_rank 2
#include "launched.hpp"

int main(int count, char** words) {
  const Launched job;
  const int each = count > 1 ? static_cast<int>(std::strtol(words[1], nullptr, 10)) : 2;
  if (each < 1 || each > count_gpus()) fail("give a number of GPUs from 1 to as many as a rank can see");
  const auto gpu_of = [&](int slot) { return (job.local_rank * each + slot) % count_gpus(); };
  std::vector<Summand> summands;
  summands.reserve(each);
  for (int slot = 0; slot < each; ++slot) summands.emplace_back(gpu_of(slot), job.rank * each + slot);

  // Each start waits for all NCCL ranks, so those of one thread must be in a group.
  std::vector<ncclComm_t> communicators(each);
  check(ncclGroupStart());
  for (int slot = 0; slot < each; ++slot) {
    check(cudaSetDevice(gpu_of(slot)));
    check(ncclCommInitRank(&communicators[slot], job.ranks * each, job.id, job.rank * each + slot));
  }
  check(ncclGroupEnd());

  check(ncclGroupStart());
  for (int slot = 0; slot < each; ++slot) summands[slot].all_reduce(communicators[slot]);
  check(ncclGroupEnd());

  for (const Summand& summand : summands) summand.check_sum(long{job.ranks} * each);
  for (ncclComm_t communicator : communicators) check(ncclCommDestroy(communicator));
}
