"""The driver's connection to Ray."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipelines.cluster.shares import Nodes
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import cache_folder

CONNECT_SECONDS = 10


class NoCluster(StepgraphError):
    pass


@contextmanager
def connected(address: str) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise StepgraphError("compute.ray: Ray is not installed; run `make cluster`") from None

    # Workers must run the code that DVC hashed, which in a refresh is the worktree's.
    variables = {name: value for name, value in os.environ.items() if name.startswith(("STEPGRAPH_", "HF_"))}
    variables["STEPGRAPH_CACHE"] = str(cache_folder().absolute())
    variables["PYTHONPATH"] = os.pathsep.join(map(str, [Path.cwd() / "src", Path.cwd()]))
    try:
        if address != "auto":  # Ray itself would keep trying for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        ray.init(
            address, runtime_env={"env_vars": variables}, logging_level=logging.ERROR, log_to_driver=False
        )
    except OSError:
        raise NoCluster(f"compute.ray: no Ray cluster answers at {address}") from None
    try:
        yield
    finally:
        ray.shutdown()


def living_nodes() -> Nodes:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]
