"""The two Slurm jobs of a refresh: `crawl` claims the project and submits `compute`, and both resume."""

import argparse
import os
import secrets
import signal
import subprocess
import sys
from datetime import date
from importlib.util import find_spec
from pathlib import Path

from pipelines.refresh.worktree import Claim, Worktree, locked_refreshes, queued
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.params import PARAMS, parse_yaml
from stepgraph.core.process import exit_on_error
from stepgraph.project.runs.stored import StoredRun

PROJECT = Path.cwd()
LAST_WITHOUT_GPU = "filter"
REQUEUES = 10


def crawl(job: str, arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    asked, options = _parser().parse_args(arguments[:split]), arguments[split + 1 :]
    if int(os.environ.get("SLURM_GPUS_ON_NODE", 0)):
        say("warning: this job only crawls, and holds a GPU. The options of the second job go after `--`")
    with locked_refreshes(PROJECT, wait=True):
        claim = Claim.read(PROJECT)
        if not (claim and claim.jobs[0] == job and _restarts()):
            if claim and (others := queued(claim.jobs) - {job}):
                return _queue_behind(job, others)
            tree = Worktree(PROJECT, asked.dataset)
            _check_setup(tree)
            claim = Claim(
                dataset=tree.dataset, snapshot=asked.snapshot, accept=asked.accept, head=tree.head, jobs=[job]
            )
        # This comes before the crawl, so that Slurm refuses a bad option now, and not days later.
        if not queued(claim.jobs[1:]):
            claim.jobs = [job, _submit_compute(job, options)]
            claim.write(PROJECT)
    say(f"job {job} crawls {claim.dataset} as of {claim.snapshot}, and job {claim.jobs[1]} does the rest")
    return _run([*_refresh_command(claim, job), "--until", LAST_WITHOUT_GPU])


def compute(job: str) -> int:
    if not (claim := Claim.read(PROJECT)) or job not in claim.jobs:
        raise StepgraphError(f"job {job} has no refresh to go on with; submit scripts/slurm.sh")
    if code := _run([sys.executable, "scripts/slurm_ray.py", "run", *_refresh_command(claim, job)]):
        return code
    with locked_refreshes(PROJECT, wait=True):
        Claim.release(PROJECT)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("scripts/slurm.sh", epilog="The second job's options go after `--`.")
    parser.add_argument("dataset", nargs="?", default="web")
    parser.add_argument("--snapshot", type=date.fromisoformat, default=date.today())
    parser.add_argument("--accept", action="store_true")
    return parser


def _check_setup(tree: Worktree) -> None:
    """Refuse what would otherwise fail only in the second job."""
    if not os.environ.get("STEPGRAPH_CACHE"):
        raise StepgraphError("STEPGRAPH_CACHE: set it to a folder that all nodes share")
    params = parse_yaml(StoredRun(PROJECT, tree.dataset, tree.head).read(str(PARAMS)) or "", str(PARAMS))
    if not isinstance(section := params.get("compute"), dict) or section.get("ray") != "auto":
        raise StepgraphError(f"{PARAMS}: compute.ray: set it to auto, and commit that")
    if not find_spec("ray"):
        raise StepgraphError("compute.ray: Ray is not installed; run `make cluster`")


def _submit_compute(job: str, options: list[str]) -> str:
    # With the same name, it holds back the next refresh, which is a singleton.
    defaults = [f"--job-name={os.environ['SLURM_JOB_NAME']}", "--export=ALL"]
    if account := os.environ.get("SLURM_JOB_ACCOUNT"):
        defaults.append(f"--account={account}")
    ours = ["--parsable", f"--dependency=afterok:{job}", "scripts/slurm-compute.sh"]
    return _slurm("sbatch", *defaults, *options, *ours).partition(";")[0]


def _slurm(*command: str) -> str:
    # A job that inherited this one's variables would take its cores, memory and restarts for its own.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SLURM_") or name.startswith("SLURM_CONF")
    }
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise StepgraphError(f"{command[0]} failed: {' '.join(result.stderr.split())}")
    return result.stdout.strip()


def _queue_behind(job: str, others: set[str]) -> int:
    """Go back to the queue until another refresh has ended, since waiting here may keep it from a node."""
    say(f"another refresh is under way, so job {job} goes back to the queue")
    # Only a pending job takes a dependency, and by then Slurm is ending this process.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _slurm("scontrol", "requeue", job)
    _slurm("scontrol", "update", f"JobId={job}", f"Dependency=afterany:{':'.join(sorted(others))}")
    return 1


def _refresh_command(claim: Claim, job: str) -> list[str]:
    options = ["--snapshot", str(claim.snapshot), "--job", job, *["--accept"] * claim.accept]
    return [sys.executable, "-m", "pipelines.refresh", "run", claim.dataset, *options]


def _run(command: list[str]) -> int:
    environment = dict(os.environ)
    if not environment.get("PREFECT_API_URL"):  # The node's other users can reach a server on its loopback.
        secret = f"stepgraph:{secrets.token_hex(16)}"
        environment |= {"PREFECT_API_AUTH_STRING": secret, "PREFECT_SERVER_API_AUTH_STRING": secret}
    # Slurm signals the command too, and would give it no time to clean up if this process ended first.
    signal.signal(signal.SIGTERM, lambda *_: None)
    return int(subprocess.run(command, env=environment).returncode != 0)


def _restarts() -> int:
    return int(os.environ.get("SLURM_RESTART_COUNT", 0))


def _requeue_at_time_limit(job: str) -> None:
    """Requeue the job when Slurm warns it. Every restart counts towards the limit, whatever caused it."""
    if not (text := os.environ.get("STEPGRAPH_REQUEUES", str(REQUEUES))).isdecimal():
        raise StepgraphError(f"STEPGRAPH_REQUEUES: should be a whole number, not {text!r}")
    spent = f"job {job} has used up STEPGRAPH_REQUEUES ({text}). A new submission keeps its crawl"
    if _restarts() > int(text):
        raise StepgraphError(spent)

    def requeue(*_: object) -> None:
        if _restarts() == int(text):
            say(f"warning: the time limit is near, and {spent}")
            return
        say(f"the time limit is near, so job {job} goes back to the queue")
        try:
            _slurm("scontrol", "requeue", job)
        except StepgraphError as error:
            say(f"warning: {error}")  # The refresh may yet finish in the time that is left.

    signal.signal(signal.SIGUSR1, requeue)


def main(part: str, *arguments: str) -> int:
    if not (job := os.environ.get("SLURM_JOB_ID")):
        raise StepgraphError("scripts/slurm.sh: submit it with sbatch")
    _requeue_at_time_limit(job)
    return crawl(job, list(arguments)) if part == "crawl" else compute(job)


if __name__ == "__main__":
    with exit_on_error():
        sys.exit(main(*sys.argv[1:]))
