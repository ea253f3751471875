"""Train a pipeline's outdated methods, several at a time: python scripts/train_parallel.py PIPELINE JOBS.

DVC runs one stage at a time, and our small networks gain little from more threads. It releases its lock while
a stage's command runs, so each method can have a `dvc repro` of its own.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from stepgraph.core.console import say

DVC = [sys.executable, "-m", "dvc", "--wait-for-lock"]


def outdated_methods(pipeline: str) -> list[str]:
    changes = json.loads(subprocess.check_output([*DVC, "status", "--json", pipeline]))
    return [stage for stage in changes if stage.rpartition(":")[2].startswith("train_")]


def train(stage: str, threads: int) -> bool:
    """Run one stage, with its method's name before each line, and return whether it succeeded."""
    with subprocess.Popen(
        [*DVC, "repro", "--single-item", stage],
        env={"OMP_NUM_THREADS": str(threads), **os.environ},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in filter(None, map(str.rstrip, process.stdout or [])):
            say(f"{stage.partition('@')[2]} | {line}")
    return process.returncode == 0


def main(pipeline: str, jobs: str) -> None:
    if not jobs.isdecimal() or int(jobs) < 1:
        sys.exit(f"error: JOBS={jobs}: give the number of methods to train at a time")
    if subprocess.call([*DVC, "repro", f"{pipeline}:examples"]):
        sys.exit(1)
    stages, failed = outdated_methods(pipeline), Event()
    workers = min(int(jobs), len(stages)) or 1
    threads = max(len(os.sched_getaffinity(0)) // workers, 1)

    def attempt(stage: str) -> str | None:
        """Return the stage if it fails. Those under way then finish, and no other starts."""
        if failed.is_set() or train(stage, threads):
            return None
        failed.set()
        return stage

    with ThreadPoolExecutor(workers) as pool:
        if failures := list(filter(None, pool.map(attempt, stages))):
            sys.exit(f"error: {' and '.join(failures)} failed; the cause is above")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
