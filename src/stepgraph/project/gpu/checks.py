"""`doctor`'s checks of torch and faiss on the GPUs."""

import os
import warnings
from importlib import metadata
from pathlib import Path

from stepgraph.compute.devices import device, device_name, use_device
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.errors import StepgraphError
from stepgraph.core.params import read_section
from stepgraph.project.finding import Finding
from stepgraph.project.gpu.builds import BUILDS, Build, choose_build, faiss_gpu_fault
from stepgraph.project.gpu.kernels import kernel_failure
from stepgraph.project.gpu.machine import Gpu, find_gpus

# A library that lacks one of CUDA's, or whose files another build has overwritten, raises any of these.
_DAMAGED = (AttributeError, ImportError, OSError, RuntimeError, ValueError)
_REINSTALL = "Run `make gpu`, or delete .venv and `make setup`."


def check_gpu(project: Path) -> Finding:
    try:
        settings = read_section("compute", ComputeSettings, project)
    except StepgraphError as error:
        return Finding("broken", str(error), "Mend params.yaml.")
    try:
        import torch
    except _DAMAGED as error:
        return Finding("broken", f"torch cannot be imported ({error})", _REINSTALL)
    use_device("cpu", quiet=True)  # The check of faiss uses the GPU only if torch's kernels run there.
    if settings.device == "cpu":
        return Finding("ok", device_name())
    major = int((torch.version.cuda or "0").partition(".")[0])
    build = next((build for build in BUILDS.values() if build.cuda == major), None)
    gpus: list[Gpu] = []
    try:
        gpus = find_gpus()
    except StepgraphError as error:
        with warnings.catch_warnings(action="ignore"):
            if not torch.cuda.is_available():  # A container can have a GPU and no nvidia-smi.
                return _no_gpu(settings, str(error), build)
    if failure := kernel_failure("torch"):
        return _unusable(settings, gpus, build, failure)
    use_device("cuda", quiet=True)
    return Finding("ok", f"{device_name()}: torch {torch.__version__} ran its kernels")


def _no_gpu(settings: ComputeSettings, reason: str, build: Build | None) -> Finding:
    needs = f", whose build needs driver {build.driver} or later" if build else ""
    remedy = f"Run `stepgraph doctor` on a machine with a GPU, to check this torch{needs}."
    if settings.ray:
        return Finding("warning", f"none here ({reason}), and Ray's workers are not checked", remedy)
    if settings.device == "cuda":
        remedy = "Run this on a machine with a GPU, or set compute.device to auto in params.yaml."
        return Finding("broken", f"compute.device is cuda, and there is none ({reason})", remedy)
    return Finding("warning", f"none ({reason}), so auto chooses {device_name()}", remedy)


def _unusable(settings: ComputeSettings, gpus: list[Gpu], build: Build | None, failure: str) -> Finding:
    """Name the cause and its remedy, for a GPU that is there."""
    import torch

    found = f"torch {torch.__version__} cannot use the GPU"
    if not gpus:
        return Finding("broken", f"{found}: {failure}", "docs/install.md lists the builds for `make gpu`.")
    try:
        best = choose_build(gpus)
    except StepgraphError as error:
        remedy = "Change the driver or the GPU, or set compute.device to cpu in params.yaml."
        return Finding("broken", str(error), remedy)
    if fault := build.fault(gpus) if build else failure:
        faiss = " FAISS=cpu" if faiss_gpu_fault(gpus) else ""
        return Finding("broken", f"{found}: {fault}", f"Run `make gpu CUDA={best.name}{faiss}`.")
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1", "NoDevFiles"):
        return _no_gpu(settings, f"CUDA_VISIBLE_DEVICES={visible} hides the {gpus[0].name}", build)
    remedy = (
        "Its build suits this machine. Check that the GPU is free, and that LD_LIBRARY_PATH names no other "
        "CUDA or cuDNN. Then run `make gpu`, which mends a mix of builds."
    )
    return Finding("broken", f"{found}: {failure}", remedy)


def check_faiss(_: Path) -> Finding:
    if all(any(metadata.distributions(name=name)) for name in ("faiss-cpu", "faiss-gpu")):
        return Finding("broken", "faiss-cpu and faiss-gpu have overwritten each other's files", _REINSTALL)
    try:
        import faiss

        sees_gpus, wants_gpu = faiss.get_num_gpus(), device() == "cuda"
    except _DAMAGED as error:
        return Finding("broken", f"cannot be loaded ({error})", _REINSTALL)
    version = faiss.__version__
    if not wants_gpu:
        return Finding("ok", f"{version}, on the CPU")
    try:
        fault = faiss_gpu_fault(find_gpus())
    except StepgraphError:
        fault = faiss_gpu_fault([])
    if not sees_gpus and fault:
        return Finding("ok", f"{version}, on the CPU, because {fault}")
    if not sees_gpus:
        return Finding("warning", f"{version} sees no GPU", "Run `make gpu FAISS=gpu` to swap in faiss-gpu.")
    if failure := kernel_failure("faiss"):
        return Finding(
            "broken", f"{version} fails on the GPU: {fault or failure}", "Run `make gpu FAISS=cpu`."
        )
    return Finding("ok", f"{version}, on the GPU")
