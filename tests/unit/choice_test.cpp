// Which GPUs a rank takes, and when an MPI may be given their memory.
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "field/devices.hpp"
#include "mpi/cuda_awareness.hpp"

namespace exastep::test {
namespace {

using Gpus = std::vector<int>;

TEST(Gpus, GoToLocalRanksInTurn) {
  EXPECT_EQ(gpus_of_rank({}, 4, 3, 4), Gpus{3});
  EXPECT_EQ(gpus_of_rank({}, 2, 3, 4), Gpus{1});
  EXPECT_EQ(gpus_of_rank({}, 1, 3, 4), Gpus{0}) << "as when Slurm shows each rank one";
}

TEST(Gpus, ThatAreListedAreSharedOutInOrder) {
  EXPECT_EQ(gpus_of_rank({2, 0, 2}, 4, 0, 1), (Gpus{2, 0, 2}));
  EXPECT_EQ(gpus_of_rank({0, 1, 2, 3}, 4, 1, 2), (Gpus{2, 3}));
  EXPECT_EQ(gpus_of_rank({2, 3}, 4, 2, 4), Gpus{2});
  EXPECT_THROW(gpus_of_rank({0, 1, 2}, 4, 0, 2), InputError);
}

bool is_aware(const MpiFacts& mpi, const char* variable = "UNRELATED", const char* value = "1") {
  for (const char* name : {"EXASTEP_MPI_CUDA", "MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA"}) unsetenv(name);
  setenv(variable, value, 1);
  return !why_not_cuda_aware(mpi);
}

TEST(CudaAwareness, FollowsTheQueryAndDoubtsSilence) {
  EXPECT_TRUE(is_aware({"Open MPI v5.0.8", true}));
  EXPECT_FALSE(is_aware({"Open MPI v4.1.6", false}));
  EXPECT_TRUE(is_aware({"MPICH Version: 4.2.3", true}));
  EXPECT_FALSE(is_aware({"MPICH Version: 3.3", {}}));
  EXPECT_FALSE(is_aware({"MPICH Version: 3.3", {}}, "MPICH_GPU_SUPPORT_ENABLED"));
}

TEST(CudaAwareness, NeedsTheSwitchesOfCrayAndMvapich) {
  const MpiFacts cray{"MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)", {}};
  EXPECT_FALSE(is_aware(cray));
  EXPECT_TRUE(is_aware(cray, "MPICH_GPU_SUPPORT_ENABLED"));
  EXPECT_FALSE(is_aware({"MVAPICH2 Version : 2.3.7", true}));
  EXPECT_TRUE(is_aware({"MVAPICH2 Version : 2.3.7", true}, "MV2_USE_CUDA"));
  EXPECT_FALSE(is_aware({"MVAPICH2 Version : 2.3.7", false}, "MV2_USE_CUDA"));
}

TEST(CudaAwareness, YieldsToTheOverride) {
  EXPECT_TRUE(is_aware({"Some MPI", {}}, "EXASTEP_MPI_CUDA"));
  EXPECT_THROW(is_aware({"Some MPI", {}}, "EXASTEP_MPI_CUDA", "maybe"), InputError);
  EXPECT_FALSE(is_aware({"Open MPI v5.0.8", true}, "EXASTEP_MPI_CUDA", "0"));
}

}  // namespace
}  // namespace exastep::test
