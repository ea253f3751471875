"""Moving tensors to the device, and computing there."""

from collections.abc import Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from stepgraph.compute.devices import device

T = TypeVar("T")


def moved(value: T, to: torch.device | str) -> T:
    """Return a copy with its tensors on a device, however deeply lists, tuples and mappings nest them.

    A plain copy to a GPU makes the host wait until all queued work is done. These copies join the queue.
    """
    to_gpu = torch.device(to).type == "cuda"

    def move(part: Any) -> Any:
        if isinstance(part, Tensor):
            if to_gpu and part.is_cpu:
                return part.contiguous().pin_memory().to(to, non_blocking=True)
            return part.to(to)
        if isinstance(part, Mapping):
            return {key: move(item) for key, item in part.items()}
        if isinstance(part, tuple | list):
            return getattr(part, "_make", type(part))(map(move, part))
        return part

    result: T = move(value)
    return result


def masked(values: Tensor, mask: Tensor) -> Tensor:
    """Return `values[mask]`, for a mask on the CPU. The host would have to wait for a GPU to count one."""
    return values[moved(mask.nonzero(as_tuple=True), values.device)]


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def mixed_precision(bfloat16: bool) -> torch.autocast:
    return torch.autocast(device(), torch.bfloat16, enabled=bfloat16)
