#!/usr/bin/env bash
# The second job of a refresh on Slurm, with Ray on every node. scripts/slurm.sh submits it.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=1-00:00:00
#SBATCH --kill-on-invalid-dep=yes
#SBATCH --requeue
#SBATCH --signal=B:USR1@300
#SBATCH --open-mode=append

export PATH="$PWD/.venv/bin:$PATH" PYTHONPATH=.:src
# Slurm signals only this process before the time limit, so Python takes its place.
exec .venv/bin/python scripts/slurm_job.py compute
