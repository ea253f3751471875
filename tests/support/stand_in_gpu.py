"""A stand-in for a GPU. It computes on the CPU, but refuses what CUDA would: mixed devices, and `.numpy()`.

It shows that tensors are in the right place, and says nothing of CUDA's kernels, memory or speed.
"""

from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from stepgraph.compute import devices

CUDA = torch.device("cuda")
AUTOCAST = torch.autocast
# These take a tensor from either device, or lengths that must be on the CPU.
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "lstm", "_pack_padded_sequence"}
MAY_MIX |= {"_pad_packed_sequence"}


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _put(tensor, there=True):
    tensor.untyped_storage().on_gpu = there
    return tensor


def _is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value in ("cpu", "cuda"))


class _Mode(TorchFunctionMode):
    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        given = _tensors((args, kwargs))
        there = any(map(_is_there, given))
        if function == torch.Tensor.device.__get__ and there:
            return CUDA
        if name in ("to", "cpu"):
            return self._move(function, args, kwargs)
        if name == "numpy" and there and not kwargs.get("force"):
            raise TypeError("can't convert a cuda tensor to numpy")
        # A tensor on the GPU may be indexed from the CPU, and a scalar goes with anything.
        checked = given[:1] if name in ("__getitem__", "__setitem__") else given
        if (
            there
            and name not in MAY_MIX
            and any(tensor.dim() and not _is_there(tensor) for tensor in checked)
        ):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
        if kwargs.get("device") is not None and name != "_parse_to":
            there = torch.device(kwargs["device"]).type == "cuda"
            kwargs = kwargs | {"device": "cpu"} if there else kwargs
        # CUDA's mixed precision leaves the CPU's tensors alone, and has no rule for joining tensors.
        is_mixed = there and name not in ("cat", "stack")
        with nullcontext() if is_mixed or not given else AUTOCAST("cpu", enabled=False):
            result = function(*args, **kwargs)
        if there and name not in ("copy_", "__set__"):
            self.operations += 1
            for tensor in _tensors(result)[: 1 if "pack" in name else None]:
                _put(tensor)
        return result

    def _move(self, function, args, kwargs):
        tensor, *rest = args
        places = [value for value in (*rest, kwargs.get("device")) if _is_device(value)]
        there = function.__name__ == "to" and _is_there(tensor)
        if places:
            there = torch.device(places[0]).type == "cuda"
        elif rest and isinstance(rest[0], torch.Tensor):
            there = _is_there(rest[0])
        here = {key: "cpu" if _is_device(value) else value for key, value in kwargs.items()}
        result = function(tensor, *("cpu" if _is_device(value) else value for value in rest), **here)
        return _put(result.clone() if there != _is_there(tensor) else result, there)


@contextmanager
def stand_in_gpu():
    """Yield an object that counts the `operations` done there. Its mixed precision is the CPU's."""
    on_cpu = partial(AUTOCAST, "cpu")
    with (
        patch.object(devices, "_chosen", "cuda"),
        patch(
            "torch.cuda.is_bf16_supported", lambda **_: bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        ),
        patch("torch.autocast", lambda _, *args, **kwargs: on_cpu(*args, **kwargs)),
        _Mode() as mode,
    ):
        yield mode
