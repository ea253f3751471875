"""Where the tasks that run networks go: one after another in this process, or to a Ray cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner

from pipelines.tasks import runner
from stepgraph.compute.devices import device, use_device
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders import cache

MAX_CORES = 4  # A task on a node with no GPU gets this many, because each task loads the models.


def settle(compute: ComputeSettings | None) -> None:
    """Apply the settings in the process that a task has landed in."""
    if compute:
        if compute.ray:
            os.chdir(os.environ.get("STEPGRAPH_FOLDER", "."))  # Settings may hold relative paths.
        use_device(compute.device, quiet=True)
        cache.limits["patches"] = compute.patch_cache_gigabytes * 1e9


@contextmanager
def workers(compute: ComputeSettings) -> Iterator[TaskRunner[PrefectFuture[Any]]]:
    """Yield a task runner for `Flow.with_options`."""
    if not compute.ray:
        yield runner(1)  # One task already uses every core.
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
        from prefect_ray import RayTaskRunner
        from prefect_ray.context import remote_options
    except ImportError:
        raise StepgraphError("compute.ray: Ray is not installed; run `make cluster`") from None

    # Workers must run the code that DVC hashed, which in a refresh is the worktree's.
    variables = {name: value for name, value in os.environ.items() if name.startswith(("STEPGRAPH_", "HF_"))}
    variables["STEPGRAPH_FOLDER"] = str(Path.cwd())
    variables["PYTHONPATH"] = os.pathsep.join(map(str, [Path.cwd() / "src", Path.cwd()]))
    try:
        ray.init(compute.ray, runtime_env={"env_vars": variables}, logging_level=logging.ERROR)
    except ConnectionError:
        raise StepgraphError(f"compute.ray: no Ray cluster answers at {compute.ray}") from None
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        needs = resources(nodes, device())
        say(f"ray: {len(nodes)} nodes; each task takes {needs['num_cpus']} cores and {needs['num_gpus']} GPU")
        # Ray would end a worker after each task that had a GPU, and the next would load the models again.
        with remote_options(**needs, max_calls=0):
            yield RayTaskRunner()
    finally:
        ray.shutdown()


def resources(nodes: list[dict[str, float]], where: str) -> dict[str, int]:
    """Return what a task asks for. With GPUs, that is one GPU and its share of the cores for decoding."""
    if where == "cpu":
        return {"num_gpus": 0, "num_cpus": int(min([MAX_CORES, *(n["CPU"] for n in nodes if n.get("CPU"))]))}
    if not (shares := [node.get("CPU", 0) // node["GPU"] for node in nodes if node.get("GPU")]):
        raise StepgraphError("compute.ray: the cluster has no GPU; give it one, or set compute.device to cpu")
    return {"num_gpus": 1, "num_cpus": int(min(shares))}
