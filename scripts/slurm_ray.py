"""Run a command with Ray on every node of this Slurm job: python scripts/slurm_ray.py run COMMAND..."""

import logging
import os
import re
import secrets
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.process import exit_on_error

TRIES = 3
STARTUP_SECONDS = 600
SHUTDOWN_SECONDS = 20
LONGEST_TEMPORARY_PATH = 28  # Ray's sockets lie below it, and a socket's whole path may have 107 bytes.
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",  # Slurm soon kills a job that it is ending.
    "RAY_enable_metrics_collection": "0",  # Nothing reads them, and each node would open another port.
}
# Other jobs may share a node, so no port is fixed. Tasks pass paths, so the object store can be small.
START = [
    *(str(Path(sys.executable).with_name("ray")), "start", "--block", "--object-store-memory=1000000000"),
    *("--log-color=false", "--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
]


def run(*command: str) -> int:
    nodes, host = int(os.environ["SLURM_JOB_NUM_NODES"]), _own_address()
    with socket.create_server((host, 0)) as first, socket.create_server((host, 0)) as second:
        port, client_port = first.getsockname()[1], second.getsockname()[1]
    os.environ.update(SETTINGS, RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_ADDRESS=f"{host}:{port}")
    head = ["--head", f"--node-ip-address={host}", f"--port={port}", "--num-cpus=0", "--num-gpus=0"]
    head += ["--include-dashboard=false", f"--ray-client-server-port={client_port}", "--no-monitor"]
    # A step does not inherit the job's --cpus-per-task. If one node's Ray fails, the others go on.
    step = ["srun", f"--ntasks={nodes}", f"--cpus-per-task={os.environ['SLURM_CPUS_PER_TASK']}"]
    step += ["--export=ALL", "--kill-on-bad-exit=0", "--wait=0", sys.executable, __file__, "work"]
    # The workers start second, because they would give up on a head that is slow to start.
    with _node(head), _running(step, stdin=subprocess.PIPE) as workers:
        _wait_for_workers(nodes, workers)
        say(f"Ray runs on {os.environ['SLURM_JOB_NODELIST']}")
        code = subprocess.run(command).returncode
        # A signal makes srun kill the workers outright, and they would leave their folders behind.
        with suppress(subprocess.TimeoutExpired):
            workers.communicate(timeout=2 * SHUTDOWN_SECONDS)
        return code


def work() -> int:
    """Offer Ray what Slurm gave this node, until standard input closes."""
    cores, gpus = os.environ["SLURM_CPUS_PER_TASK"], os.environ.get("SLURM_GPUS_ON_NODE", "0")
    with _node(
        [f"--address={os.environ['RAY_ADDRESS']}", f"--num-cpus={cores}", f"--num-gpus={gpus}"]
    ) as node:
        while node.poll() is None:
            if select.select([sys.stdin], [], [], 1)[0]:
                return 0
        return 1


@contextmanager
def _node(options: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Yield a node once it has started. Ray allows it a fixed 30 seconds, which a busy host may miss."""
    for _ in range(TRIES):
        with _scratch() as folder:
            environment = dict(os.environ)
            if "--head" in options:
                # Unless its home holds this file, the head asks the cloud metadata addresses where it is.
                # So it has a home of its own and runs no task, and the workers keep the user's.
                (folder / "ray_bootstrap_config.yaml").write_text("{}")
                environment["HOME"] = str(folder)
            with _running([*START, *options, f"--temp-dir={folder}"], env=environment) as process:
                if _comes_true((folder / "ray_current_cluster").exists, process):
                    yield process
                    return
    raise StepgraphError(f"{socket.gethostname()}: Ray did not start; its own messages are above")


def _own_address() -> str:
    """Return the address by which this node reaches the job's others. Its own name often gives loopback."""
    shown = subprocess.check_output(["scontrol", "show", "node", os.environ["SLURM_JOB_NODELIST"]], text=True)
    addresses = dict(re.findall(r"(?s)NodeName=(\S+).*?NodeAddr=(\S+)", shown))
    del addresses[os.environ["SLURMD_NODENAME"]]
    if not addresses:
        return "127.0.0.2"  # Ray would swap 127.0.0.1 for the node's outward address.
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((min(addresses.values()), 9))  # This chooses a route, and sends nothing.
        return str(probe.getsockname()[0])


@contextmanager
def _scratch() -> Iterator[Path]:
    """Yield a private folder on this node's disk, since Ray's default one may be another user's."""
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= LONGEST_TEMPORARY_PATH else "/tmp"
    with tempfile.TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def _running(
    command: list[str], stdin: int = subprocess.DEVNULL, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(command, stdin=stdin, **options)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(SHUTDOWN_SECONDS)
        process.kill()


def _comes_true(condition: Callable[[], bool], process: subprocess.Popen[bytes]) -> bool:
    """Wait for the condition, for as long as the process may still bring it about."""
    deadline = time.monotonic() + STARTUP_SECONDS
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            return False
        time.sleep(1)
    return True


def _wait_for_workers(count: int, step: subprocess.Popen[bytes]) -> None:
    import ray  # It reads its settings as it is imported.

    ray.init("auto", logging_level=logging.ERROR)
    try:
        # The head counts as a node too.
        if not _comes_true(lambda: sum(node["Alive"] for node in ray.nodes()) > count, step):
            raise StepgraphError(f"{os.environ['SLURM_JOB_NODELIST']}: Ray did not start on every node")
    finally:
        ray.shutdown()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with exit_on_error():
        sys.exit(work() if sys.argv[1] == "work" else run(*sys.argv[2:]))
