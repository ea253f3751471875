"""Waiting for a run or a refresh to end, and keeping the next one out while files are deleted.

A stage that has read a page would write it again, and DVC would take that result for an up-to-date one.
"""

import fcntl
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from stepgraph.core.console import say
from stepgraph.core.files import naming

REFRESHES = Path(".dvc/tmp/refresh")
POLL_SECONDS = 0.5


@contextmanager
def no_run(project: Path) -> Iterator[None]:
    """Hold DVC's lock. DVC lets go of it while a stage runs, and notes its process in `rwlock` instead."""
    with _locked(
        project / ".dvc/tmp/lock",
        "a run or another take-down",
        lambda: _stage_runs(project / ".dvc/tmp/rwlock"),
    ):
        yield


@contextmanager
def no_refresh(project: Path) -> Iterator[None]:
    with _locked(project / REFRESHES / "lock", "a refresh", lambda: False):
        yield


def _stage_runs(rwlock: Path) -> bool:
    try:
        writers = json.loads(rwlock.read_text()).get("write", {})
    # DVC writes the file only under the lock, so a broken one is stale.
    except (FileNotFoundError, ValueError):
        return False
    return any(psutil.pid_exists(writer["pid"]) for writer in writers.values())


@contextmanager
def _locked(path: Path, what: str, is_busy: Callable[[], bool]) -> Iterator[None]:
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a")

    def take() -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if busy := is_busy():
            fcntl.flock(file, fcntl.LOCK_UN)
        return not busy

    with file:
        if not take():
            say(f"waiting for {what} to end; one that you stop resumes when it is run again")
            while not take():
                time.sleep(POLL_SECONDS)
        yield
