"""Where a stage's jobs run: one after another in this process, or on a Ray cluster."""

import socket
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Self

from pipelines.jobs import Job, R
from stepgraph.compute.devices import use_device
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders import cache

if TYPE_CHECKING:
    from pipelines.cluster.pool import Pool


class Workers(ExitStack):
    """Inside its `with` block, this runs jobs. It turns to Ray and Prefect only once there is one."""

    def __init__(self, stage: str, compute: ComputeSettings, always_a_flow: bool = False) -> None:
        """Jobs on a cluster are tasks of a Prefect flow. With `always_a_flow`, local ones are too."""
        super().__init__()
        self.stage, self.compute, self.is_flow = stage, compute, always_a_flow or bool(compute.ray)
        self.server = ""

    def __enter__(self) -> Self:
        if self.compute.ray:
            use_device("cpu", quiet=True)  # A GPU on this host is Ray's to give out.
        else:
            use_device(self.compute.device)
            cache.limits["patches"] = self.compute.patch_cache_gigabytes * 1e9
        return self

    @cached_property
    def pool(self) -> "Pool":
        from pipelines.cluster.connection import connected

        self.enter_context(connected(str(self.compute.ray)))
        from pipelines.cluster.pool import pool

        return self.enter_context(pool(self.compute))

    def run_all(self, label: str, jobs: Sequence[Job[R]]) -> list[R]:
        """Return the jobs' results in order. `label` names what their sizes count."""
        if not (self.is_flow and jobs):
            return [job.call() for job in progress(jobs, label, size=lambda job: job.size)]
        from pipelines.fan_out import fan_out
        from pipelines.server import prefect_server

        # The workers start while Prefect does. In this process, one job already uses every core.
        at_once = self.pool.grow(len(jobs)) if self.compute.ray else 1
        self.server = self.server or self.enter_context(prefect_server())
        if self.compute.ray:
            return fan_out(self.stage, label, jobs, self.pool.run, at_once, self.pool.close)
        return fan_out(self.stage, label, jobs, _run_here, at_once)


def run_on_worker(compute: ComputeSettings, item: str, call: Callable[[], R]) -> R:
    """Run a stage that is one job, whose own progress is then the stage's."""
    with Workers(item, compute) as workers:
        return workers.pool.run(Job(item, call), with_progress=True) if compute.ray else call()


def _run_here(job: Job[R]) -> R:
    try:
        return job.call()
    except (StepgraphError, OSError):
        raise  # These name their file.
    except Exception as error:
        traceback.print_exc()
        raise job.failure(socket.gethostname(), error) from None
