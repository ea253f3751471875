"""Running git."""

import os
import subprocess
from pathlib import Path

from stepgraph.core.errors import StepgraphError


def git(folder: Path, *arguments: str, feed: str = "", **environment: str) -> str:
    """Run git, and return its output without the final newline.

    Hooks are disabled, because DVC's would check data out in the middle of our work.
    """
    try:
        result = subprocess.run(
            ["git", "-C", folder, "-c", f"core.hooksPath={os.devnull}", *arguments],
            input=feed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | environment,
        )
    except FileNotFoundError:
        raise StepgraphError("git: not on the PATH; install it with your package manager") from None
    if result.returncode:
        raise StepgraphError(f"{folder}: git {arguments[0]}: {' '.join(result.stderr.split())}")
    return result.stdout.removesuffix("\n")


def commit_of(folder: Path, name: str) -> str | None:
    """Return the commit that a branch, tag or other name stands for, or None if there is none."""
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except StepgraphError:
        return None


def is_ancestor(folder: Path, older: str, newer: str) -> bool:
    return not git(folder, "rev-list", "--max-count=1", older, f"^{newer}")
