#!/usr/bin/env bash
# One refresh on Slurm. This job crawls with no GPU, and submits a second that does the rest. See docs/slurm.md.
#     sbatch [OPTIONS OF THIS JOB] scripts/slurm.sh [DATASET] [-- OPTIONS OF THE SECOND]
#SBATCH --job-name=stepgraph
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=16G
#SBATCH --time=1-00:00:00
#SBATCH --dependency=singleton
#SBATCH --requeue
#SBATCH --signal=B:USR1@300
#SBATCH --open-mode=append

export PATH="$PWD/.venv/bin:$PATH" PYTHONPATH=.:src
# Slurm signals only this process before the time limit, so Python takes its place.
exec .venv/bin/python scripts/slurm_job.py crawl "$@"
