#!/usr/bin/env bash
# Strong and weak scaling of every transport, from one GPU to all of the job's, doubling each time.
#   sbatch --nodes 4 --account ... --partition ... benchmarks/scaling.sbatch [PATH/TO/exastep]
# It leaves a table for each run in the job's output, and a record in scaling-JOB/.
#SBATCH --job-name exastep-scaling
#SBATCH --ntasks-per-node 4
#SBATCH --gpus-per-node 4
#SBATCH --cpus-per-task 8
#SBATCH --time 30
set -euo pipefail
program=${1:-build/bin/exastep}
size=${SIZE:-16384}
folder=scaling-$SLURM_JOB_ID
mkdir -p "$folder"

run() {
  local kind=$1 gpus=$2 rows=$3 nodes=$((($2 + SLURM_NTASKS_PER_NODE - 1) / SLURM_NTASKS_PER_NODE))
  echo "== $kind scaling, $gpus GPUs"
  # Each rank sees all GPUs of its machine, which the direct paths between them need, and takes one by its local rank.
  srun --nodes "$nodes" --ntasks "$gpus" --cpus-per-task "$SLURM_CPUS_PER_TASK" --gpu-bind none --kill-on-bad-exit \
    "$program" jacobi --transport all --initial random -nx "$size" -ny "$rows" --json "$folder/$kind-$gpus.json" "${@:4}"
}

for ((gpus = 1; gpus <= SLURM_NTASKS; gpus *= 2)); do
  run strong "$gpus" "$size"
  run weak "$gpus" $((size * gpus)) --no-verify
done
