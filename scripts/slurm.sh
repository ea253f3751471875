#!/usr/bin/env bash
# One refresh on Slurm, with Ray on every node: sbatch scripts/slurm.sh [DATASET]
# Submit it from the project's folder, with `compute.ray: auto` committed. See docs/cluster.md.
#SBATCH --job-name=stepgraph
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=2-00:00:00
#SBATCH --dependency=singleton
set -euo pipefail

: "${STEPGRAPH_CACHE:?set it to a folder that all nodes share}"
export PATH="$PWD/.venv/bin:$PATH"
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
address_of() { python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' "$1"; }
secret() { python -c 'import secrets; print(secrets.token_hex(16))'; }
head=$(address_of "${nodes[0]}") # this script runs on the first node
ray_port=$((20000 + SLURM_JOB_ID % 5000 * 2))

mkdir -p .dvc/tmp
scratch=$(mktemp -d "$PWD/.dvc/tmp/slurm.XXXXXX")
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -r "$scratch"' EXIT

# Other users can reach these servers, so each needs a secret. Neither reports to its makers.
RAY_AUTH_TOKEN=$(secret)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 DO_NOT_TRACK=1
if [ -z "${PREFECT_API_URL:-}" ]; then
    PREFECT_API_AUTH_STRING="stepgraph:$(secret)"
    export PREFECT_API_AUTH_STRING PREFECT_API_URL="http://$head:$((ray_port + 1))/api"
    # SQLite needs a local disk.
    PREFECT_HOME=$(mktemp -d) PREFECT_SERVER_ANALYTICS_ENABLED=false \
        PREFECT_SERVER_API_AUTH_STRING="$PREFECT_API_AUTH_STRING" \
        prefect server start --host "$head" --port $((ray_port + 1)) --no-ui >/dev/null </dev/null &
    started+=($!)
fi

# Unless its home holds this file, Ray asks the cloud metadata addresses where it is.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
export HF_HOME="${HF_HOME:-$HOME/.cache/huggingface}"
for node in "${nodes[@]}"; do
    role=(--address="$head:$ray_port")
    if [ "$node" = "${nodes[0]}" ]; then role=(--head --port="$ray_port" --include-dashboard=false); fi
    srun --nodes=1 --ntasks=1 --nodelist="$node" --overlap env HOME="$scratch" \
        ray start --block "${role[@]}" --node-ip-address="$(address_of "$node")" \
        --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" &
    started+=($!)
done

export RAY_ADDRESS="$head:$ray_port"
timeout 600 python - "${#nodes[@]}" <<'END'
import sys, time
import ray
from pipelines.server import answering_server

while not answering_server():
    time.sleep(2)
ray.init("auto", logging_level="error")
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[1]):
    time.sleep(2)
END
python -m pipelines.refresh run "$@"
