"""The builds that `make gpu` chose. They are kept in the environment, for every later install to honour."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.project.gpu.builds import BUILDS, ON_PYPI, choose_build, faiss_gpu_fault
from stepgraph.project.gpu.machine import find_gpus

FILE = Path(sys.prefix, "gpu-builds.json")
TORCH_INDEX = "https://download.pytorch.org/whl"
_ASK = (
    "Name the build for the nodes that have them: `make gpu CUDA=cu130` for driver 580 or later and a T4 or "
    "newer, or `make gpu CUDA=cu126` for older ones. `stepgraph doctor` on such a node says which."
)


class Choice(NamedTuple):
    cuda: str
    faiss: str
    index_url: str  # where the builds of torch are that PyPI lacks

    def save(self) -> None:
        FILE.write_text(json.dumps(self._asdict()) + "\n")


def saved_choice() -> Choice | None:
    try:
        choice = Choice(**json.loads(FILE.read_text()))
        if choice.cuda in BUILDS:
            return choice
    except FileNotFoundError:
        return None
    except (TypeError, ValueError):
        pass
    raise StepgraphError(f"{FILE}: names no build that this version has; delete it, and run `make gpu`")


def choose(cuda: str = "", faiss: str = "", index: str = "") -> tuple[Choice, list[str]]:
    """Fill in what the user left open. Return the choice, and why it would not work on this machine.

    An earlier choice stays if it works here, because it may have been made for older nodes than this one.
    """
    for name, value, known in (("CUDA", cuda, BUILDS), ("FAISS", faiss, ("gpu", "cpu"))):
        if value and value not in known:
            raise StepgraphError(
                f"{name}={value}: use {' or '.join(f'`make gpu {name}={k}`' for k in known)}"
            )
    if sys.platform != "linux":
        raise StepgraphError("`make gpu` needs Linux")
    if faiss == "gpu" and (fault := faiss_gpu_fault([])):
        raise StepgraphError(f"FAISS=gpu: {fault}")
    saved = saved_choice()
    try:
        gpus = find_gpus()
    except StepgraphError as error:
        if not (cuda or saved):
            raise StepgraphError(f"found no GPUs to choose a build of torch for ({error}). {_ASK}") from None
        gpus = []
    earlier = saved or Choice(ON_PYPI.name, "gpu", TORCH_INDEX)
    build = BUILDS[cuda] if cuda else choose_build(gpus, BUILDS[earlier.cuda])
    faiss_fault = faiss_gpu_fault(gpus)
    choice = Choice(
        build.name, faiss or ("cpu" if faiss_fault else earlier.faiss), index or earlier.index_url
    )
    return choice, [fault for fault in (build.fault(gpus), faiss != "cpu" and faiss_fault) if fault]
