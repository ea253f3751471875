"""A Ray cluster of one node on loopback, and the processor time that its workers take."""

import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PORT = 26379


def cpu_seconds(process: psutil.Process) -> float:
    """Return a process's time, with that of its children that have ended."""
    return sum(process.cpu_times()[:4])


@contextmanager
def local_ray(home: Path, cores: int) -> Iterator[dict[int, float]]:
    """Yield the seconds of each worker so far, by its process id. `compute.ray: auto` finds the cluster."""
    # Without this file in its home, Ray asks the cloud metadata addresses where it is.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    os.environ.update(
        RAY_ADDRESS=f"127.0.0.1:{PORT}",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(16),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Ray would otherwise take the machine's outward address.
        RAY_USAGE_STATS_ENABLED="0",
    )
    command = [str(Path(sys.executable).with_name("ray")), "start", "--block", "--head", f"--port={PORT}"]
    command += ["--node-ip-address=127.0.0.1", "--include-dashboard=false", f"--num-cpus={cores}"]
    environment = os.environ | {"HOME": str(home), "PYTHONUNBUFFERED": "1"}
    seconds: dict[int, float] = {}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as node:
        try:
            if not any("Ray runtime started" in line for line in node.stdout or ()):
                sys.exit("error: Ray did not start")
            threading.Thread(target=_sample, args=[node, seconds], daemon=True).start()
            yield seconds
        finally:
            node.terminate()


def _sample(node: subprocess.Popen[str], seconds: dict[int, float]) -> None:
    """Read the workers' times while they live, since Ray does not collect those of its children."""
    while node.poll() is None:
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            for child in psutil.Process(node.pid).children(recursive=True):
                if child.name().startswith("ray::Worker"):
                    seconds[child.pid] = cpu_seconds(child)
            node.wait(0.5)
