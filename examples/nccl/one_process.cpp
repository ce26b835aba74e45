// One process drives every visible GPU:  nccl_one_process
#include "summand.hpp"

int main() {
  const int gpus = count_gpus();
  std::vector<Summand> summands;
  summands.reserve(gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) summands.emplace_back(gpu, gpu);
  std::vector<ncclComm_t> communicators(gpus);
  check(ncclCommInitAll(communicators.data(), gpus, nullptr));

  // Outside a group, the first call could wait for the others, which this thread has yet to make.
  check(ncclGroupStart());
  for (int gpu = 0; gpu < gpus; ++gpu) summands[gpu].all_reduce(communicators[gpu]);
  check(ncclGroupEnd());

  for (const Summand& summand : summands) summand.check_sum(gpus);
  for (ncclComm_t communicator : communicators) check(ncclCommDestroy(communicator));
}
