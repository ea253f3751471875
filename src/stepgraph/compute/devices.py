"""The device of this process. torch is imported lazily: commands that run no network do not need it."""

from typing import Literal

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError

DeviceChoice = Literal["auto", "cpu", "cuda"]
_chosen: str | None = None


def _resolve(choice: DeviceChoice) -> str:
    if choice == "cpu":
        return choice
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if choice == "cuda":
        cause = "it finds no GPU" if torch.version.cuda else "it was built without CUDA"
        raise StepgraphError(f"device: cuda was asked for, but torch cannot use it: {cause}; use auto or cpu")
    return "cpu"


def use_device(choice: DeviceChoice, quiet: bool = False) -> str:
    """Select the device for this process's networks, report it unless `quiet`, and return it."""
    global _chosen
    _chosen = _resolve(choice)
    if _chosen == "cuda":
        from stepgraph.compute.determinism import set_up_gpu

        set_up_gpu()
    if not quiet:
        say(f"device: {device_name()}")
    return _chosen


def device() -> str:
    return _chosen or use_device("auto", quiet=True)


def device_name() -> str:
    import torch

    hardware = torch.cuda.get_device_name() if device() == "cuda" else f"{torch.get_num_threads()} threads"
    return f"{device()} ({hardware}, {'with' if has_bfloat16() else 'without'} fast bfloat16)"


def has_bfloat16() -> bool:
    """Return whether the device supports bfloat16 natively.

    Native bfloat16 is faster than float32, but emulated bfloat16 is much slower.
    """
    import torch

    if device() == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def has_int8() -> bool:
    """Return whether networks run on a CPU with VNNI.

    Without VNNI, sums of 8-bit products are slow, and they overflow.
    """
    import torch

    capabilities = torch.cpu.get_capabilities()
    has_vnni = capabilities.get("avx512_vnni") or capabilities.get("avx_vnni")
    return device() == "cpu" and bool(has_vnni) and torch.backends.mkldnn.is_available()
