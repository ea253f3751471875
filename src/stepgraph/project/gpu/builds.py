"""What each build of torch and faiss needs of a machine."""

import platform
import sys
from collections.abc import Sequence
from typing import NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.project.gpu.machine import Gpu

# The builds below are those of this release. A test compares both with the lock and with torch's own table.
RELEASE = {"torch": "2.14.1", "torchvision": "0.29.1"}
FAISS_GPU, FAISS_CAPABILITY = "faiss-gpu>=1.15,<2", 7.0


class Build(NamedTuple):
    name: str
    cuda: int  # CUDA's major version, which decides the driver and the kernels
    driver: int  # the oldest that runs it
    kernels: dict[str, tuple[float, ...]]  # the compute capabilities that it has, for each kind of host

    def has_kernels(self, capability: float) -> bool:
        """A kernel also runs on the later GPUs of its own major version."""
        kernels = self.kernels.get(platform.machine(), ())
        return any(int(kernel) == int(capability) and kernel <= capability for kernel in kernels)

    def fault(self, gpus: Sequence[Gpu]) -> str | None:
        """Say why this build cannot use all the GPUs, if it cannot."""
        for gpu in gpus:
            if gpu.capability and not self.has_kernels(gpu.capability):
                return f"{self.name} has no kernels for the {gpu.name} (compute capability {gpu.capability})"
            if gpu.driver < self.driver:
                return f"{self.name} needs driver {self.driver} or later, and this one is {gpu.driver}"
        return None


ON_PYPI = Build("cu130", 13, 580, {"x86_64": (7.5, 8, 9, 10, 12), "aarch64": (8, 9, 10, 11, 12)})
LEGACY = Build("cu126", 12, 525, {"x86_64": (5, 6, 7, 8, 9), "aarch64": (8, 9)})
BUILDS = {build.name: build for build in (ON_PYPI, LEGACY)}  # in order of preference


def choose_build(gpus: Sequence[Gpu], preferred: Build = ON_PYPI) -> Build:
    for build in (preferred, *BUILDS.values()):
        if not build.fault(gpus):
            return build
    faults = "; ".join(str(build.fault(gpus)) for build in BUILDS.values())
    raise StepgraphError(f"no build of torch suits this machine: {faults}")


def faiss_gpu_fault(gpus: Sequence[Gpu]) -> str | None:
    """Say why faiss-gpu cannot be used here, if it cannot. The driver compiles it for later GPUs."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return "faiss-gpu is built only for Linux on x86-64"
    for gpu in gpus:
        if gpu.capability and gpu.capability < FAISS_CAPABILITY:
            return f"faiss-gpu has no kernels for the {gpu.name} (compute capability {gpu.capability})"
    return None
