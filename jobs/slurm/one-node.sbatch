#!/bin/bash
# A job file on one node of a Slurm cluster, without Ray. See "Slurm" in docs/cluster.md.
#   sbatch jobs/slurm/one-node.sbatch jobs/sweep.yaml
#SBATCH --job-name=ray-eval
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=02:00:00

exec ray-eval run "$@" --engine local --workers "$SLURM_CPUS_ON_NODE"
