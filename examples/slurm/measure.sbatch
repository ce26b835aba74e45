#!/usr/bin/env bash
# Checks two nodes, and measures all that a plan for a problem needs into measured-JOB/.
#   sbatch --account ... --partition ... measure.sbatch PROBLEM.toml
# On CPUs, delete the line with --gpus-per-node and set TRANSPORTS=mpi BACKEND=cpu.
#SBATCH --nodes 2
#SBATCH --job-name exastep
#SBATCH --ntasks-per-node 4
#SBATCH --gpus-per-node 4
#SBATCH --cpus-per-task 8
#SBATCH --time 60
set -euo pipefail
problem=${1:?give a problem file}
program=${EXASTEP:-exastep}
backend=${BACKEND:-cuda}
folder=measured-$SLURM_JOB_ID
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
mkdir -p "$folder"
launch() { srun --cpus-per-task "$SLURM_CPUS_PER_TASK" --gpu-bind none --kill-on-bad-exit "$@"; }

launch "$program" doctor --backend "$backend" --json "doctor-$SLURM_JOB_ID.json" || echo "See the remedies above."
launch --nodes 1 --ntasks "$SLURM_NTASKS_PER_NODE" "$program" plan "$problem" --backend "$backend" \
  --measure "$folder/rates.json"
for transport in ${TRANSPORTS:-mpi mpi-staged nccl nvshmem-device}; do
  for nodes in 1 2; do
    launch --nodes "$nodes" --ntasks 2 --ntasks-per-node $((2 / nodes)) "$program" bench halo --backend "$backend" \
      --transport "$transport" --json "$folder/$transport-$nodes.json" || echo "$transport is left out."
  done
done
"$program" plan "$problem" --from "$folder"/*.json --gpus-per-node "$SLURM_NTASKS_PER_NODE" \
  --slurm "plan-$SLURM_JOB_ID.sbatch" --json "plan-$SLURM_JOB_ID.json"
