#!/usr/bin/env bash
# Runs a command of exastep from its container, with a rank for each GPU.
#   sbatch --nodes 2 --account ... --partition ... container.sbatch exastep.sif solve PROBLEM.toml
# An image with MPICH needs PMI=pmi2. `srun --mpi=list` shows what the site has.
#SBATCH --job-name exastep
#SBATCH --ntasks-per-node 4
#SBATCH --gpus-per-node 4
#SBATCH --cpus-per-task 8
#SBATCH --time 60
set -euo pipefail
image=${1:?give the image}
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
# Records name the image by this.
EXASTEP_CONTAINER_DIGEST=sha256:$(sha256sum <"$image" | cut -d ' ' -f 1)
export EXASTEP_CONTAINER_DIGEST

srun --mpi "${PMI:-pmix}" --cpus-per-task "$SLURM_CPUS_PER_TASK" --gpu-bind none --kill-on-bad-exit \
  apptainer exec --nv --sharens "$image" exastep "${@:2}"
