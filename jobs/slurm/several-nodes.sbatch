#!/bin/bash
# A job file on a Ray cluster made of whole Slurm nodes, which ends with the job. See "Slurm" in docs/cluster.md.
#   sbatch --nodes=4 jobs/slurm/several-nodes.sbatch jobs/sweep.yaml
#SBATCH --job-name=ray-eval
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=02:00:00
set -euo pipefail

# Without a token, whoever reaches a node's ports could run code as you.
RAY_AUTH_TOKEN=$(head -c 32 /dev/urandom | sha256sum | cut -d ' ' -f 1)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token

# Left to itself, Ray takes the interface that faces the internet, which the other nodes may not reach.
address_of() { getent ahostsv4 "$1" | awk 'NR == 1 { print $1 }'; }
head=$(address_of "$SLURMD_NODENAME")

# With --block, Ray's processes end with their command. Not every site's Slurm would find them as daemons.
trap 'jobs -p | xargs --no-run-if-empty kill; wait' EXIT
head_log=slurm-$SLURM_JOB_ID-$SLURMD_NODENAME.out
PYTHONUNBUFFERED=1 ray start --block --head --node-ip-address="$head" --port=6379 \
    --include-dashboard=false --disable-usage-stats &> "$head_log" &
until grep -qs 'Ray runtime started' "$head_log"; do
    kill -0 $!  # A head that could not start ends the job. Its file says why.
    sleep 1
done
for node in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
    if [[ $node != "$SLURMD_NODENAME" ]]; then
        srun --nodes=1 --ntasks=1 --nodelist="$node" --cpu-bind=none \
            ray start --block --address="$head:6379" --node-ip-address="$(address_of "$node")" \
            &> "slurm-$SLURM_JOB_ID-$node.out" &
    fi
done

# The other nodes take tasks as they join.
ray-eval run "$@" --engine ray --address "$head:6379"
