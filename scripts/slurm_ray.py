"""Run a command with Ray on every node of this Slurm job: python scripts/slurm_ray.py run COMMAND..."""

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
    with _scratch() as folder:
        # Unless its home holds this file, the head asks the cloud metadata addresses where it is. So the
        # head has a home of its own and runs no task, and the workers keep the user's.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        private = os.environ | {"HOME": str(folder)}
        with _running([*START, *head, f"--temp-dir={folder}"], env=private) as process:
            # A worker gives up on a head that is slow to start.
            _wait_for((folder / "ray_current_cluster").exists, process, "its head")
            with _running(step, stdin=subprocess.PIPE) as process:
                _wait_for_workers(nodes, process)
                say(f"Ray runs on {os.environ['SLURM_JOB_NODELIST']}")
                code = subprocess.run(command).returncode
                # A signal makes srun kill the workers outright, and they would leave their folders behind.
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=2 * SHUTDOWN_SECONDS)
                return code


def work() -> int:
    """Offer Ray what Slurm gave this node, until standard input closes."""
    cores, gpus = os.environ["SLURM_CPUS_PER_TASK"], os.environ.get("SLURM_GPUS_ON_NODE", "0")
    options = [f"--address={os.environ['RAY_ADDRESS']}", f"--num-cpus={cores}", f"--num-gpus={gpus}"]
    with _scratch() as folder, _running([*START, *options, f"--temp-dir={folder}"]) as process:
        while process.poll() is None:
            if select.select([sys.stdin], [], [], 1)[0]:
                return 0
        return 1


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


def _wait_for(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], what: str) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise StepgraphError(f"Ray did not start {what}; its own messages are above")
        time.sleep(1)


def _wait_for_workers(count: int, step: subprocess.Popen[bytes]) -> None:
    import ray  # It reads its settings as it is imported.

    ray.init("auto", logging_level="error")
    try:
        _wait_for(lambda: sum(node["Alive"] for node in ray.nodes()) > count, step, "on every node")
    finally:
        ray.shutdown()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with exit_on_error():
        sys.exit(work() if sys.argv[1] == "work" else run(*sys.argv[2:]))
