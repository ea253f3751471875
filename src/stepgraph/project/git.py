"""Running git."""

import os
import subprocess
from pathlib import Path

from stepgraph.core.errors import StepgraphError


def git(folder: Path, *arguments: str, feed: str = "", **environment: str) -> str:
    """Its output, without the last line's end. No hook runs: DVC's would check data out as we work."""
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", f"core.hooksPath={os.devnull}", *arguments],
            input=feed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | environment,
        )
    except FileNotFoundError:
        raise StepgraphError("git: not on the PATH; install it with your package manager") from None
    if done.returncode:
        raise StepgraphError(f"{folder}: git {arguments[0]}: {' '.join(done.stderr.split())}")
    return done.stdout.removesuffix("\n")


def commit_of(folder: Path, name: str) -> str | None:
    """The commit that a branch, tag or other name stands for."""
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except StepgraphError:
        return None


def is_ancestor(folder: Path, older: str, newer: str) -> bool:
    return not git(folder, "rev-list", "--max-count=1", older, f"^{newer}")
