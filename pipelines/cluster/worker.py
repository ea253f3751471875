"""A worker: one process on a node, which keeps its GPU and its loaded models until the stage ends."""

import os
import socket
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from pipelines.jobs import Job, R
from stepgraph.compute.devices import device_name, use_device
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders import cache


class Worker:
    def __init__(self, compute: ComputeSettings, project: Path) -> None:
        self.compute, self.project, self.is_settled = compute, project, False

    def host(self) -> str:
        return socket.gethostname()

    def run(self, job: Job[R], log: Path) -> R | StepgraphError:
        """Return the job's result or its failure, and write what it says to `log`, which the driver reads."""
        if not log.exists():
            cause = "this host does not share it with the driver; set STEPGRAPH_CACHE to a folder that all do"
            return job.failure(self.host(), StepgraphError(f"{log.parents[2]}: {cause}"))
        with log.open("a", buffering=1) as file, redirect_stderr(file), _while_wanted(log):
            try:
                self._settle()
                return job.call()
            except Exception as error:
                if not isinstance(error, StepgraphError | OSError):
                    traceback.print_exc()
                return job.failure(self.host(), error)

    def _settle(self) -> None:
        if not self.is_settled:
            os.chdir(self.project)  # Settings may hold relative paths.
            use_device(self.compute.device, quiet=True)
            say(f"device of {self.host()}: {device_name()}")
            cache.limits["patches"] = self.compute.patch_cache_gigabytes * 1e9
            self.is_settled = True


@contextmanager
def _while_wanted(log: Path) -> Iterator[None]:
    """End the process if the driver deletes the log.

    A worker that is cut off from the network may still reach the files, which are by then another's to write.
    """
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(1):
            if not log.exists() and not finished.is_set():
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
