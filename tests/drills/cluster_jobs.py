"""Jobs for the drills, which copy this file into a project and run it with a job's name."""

import json
import os
import socket
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pipelines.jobs import Job
from pipelines.workers import Workers, run_on_worker
from stepgraph.compute.devices import device
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.process import exit_on_error

# A stand-in GPU is found only by a worker to which Ray has given one.
if os.environ.get("CUDA_VISIBLE_DEVICES") and __name__ != "__main__":
    import torch

    torch.cuda.is_available = lambda: True
    torch.cuda.get_device_name = lambda: "stand-in"
    torch.cuda.is_bf16_supported = lambda **_: False


def describe():
    """Take an image's vector, and tell where that happened."""
    from stand_in_gpu import stand_in_gpu

    from stepgraph.encoders import cache
    from stepgraph.encoders.resnet.vectors import image_vectors
    from stepgraph.encoders.settings import FeatureSettings

    chosen = device()
    with stand_in_gpu() if chosen == "cuda" else nullcontext() as gpu:
        list(image_vectors(["photo.png"], FeatureSettings()))
    return {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "device": chosen,
        "used_gpu": bool(gpu and gpu.calls),
        "computed": cache.computed["resnet"],
    }


def fail(error):
    say("warning: its last words")
    raise error


def write_for_ever():
    """Keep writing on the first host that takes this, and finish at once on another."""
    if (first := Path("first")).exists():
        return socket.gethostname()
    first.write_text(f"{socket.gethostname()} {os.getpid()}")
    while True:
        Path("still-writing").touch()
        time.sleep(0.1)


def main(name, address, choice="auto"):
    compute = ComputeSettings(ray=address, device=choice)
    errors = {"bad_input": StepgraphError("a.png: is damaged"), "crash": ZeroDivisionError("a fault")}
    if name not in errors:
        return run_on_worker(compute, name, globals()[name])
    with Workers("drill", compute) as workers:
        return workers.run_all("items", [Job("fine", int), Job("the second", partial(fail, errors[name]))])


if __name__ == "__main__":
    import cluster_jobs  # Workers then import this file, and not a pickled copy of its functions.

    with exit_on_error():
        print("result:", json.dumps(cluster_jobs.main(*sys.argv[1:])))
