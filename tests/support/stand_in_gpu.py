"""A stand-in for a GPU. It computes on the CPU, but refuses what CUDA would: mixed devices, and `.numpy()`.

It shows that tensors are in the right place, and counts the calls that would make the host wait for the GPU.
It sees neither backward passes nor the inside of torch's own functions, and says nothing of CUDA's kernels,
memory or speed.
"""

from collections import Counter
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
# These give the host a value, or have a result whose shape depends on values.
READS = {"item", "tolist", "numpy", "equal", "__bool__", "__int__", "__float__", "__index__"}
READS |= {"nonzero", "masked_select", "unique", "bincount", "nms"}


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _put(tensor, there=True):
    tensor.untyped_storage().on_gpu = there
    return tensor


def _is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value in ("cpu", "cuda"))


def _waits(name, args):
    """Tell whether the host would wait for a call whose result is on the GPU."""
    if name in ("__getitem__", "__setitem__"):
        return any(map(_index_waits, args[1] if isinstance(args[1], tuple) else [args[1]]))
    return name in READS or name in ("tensor", "as_tensor", "new_tensor")


def _index_waits(index):
    """A mask must be counted, and a list or a tensor of the host's must be copied."""
    if isinstance(index, torch.Tensor):
        return index.dtype == torch.bool or bool(index.dim()) != _is_there(index)
    return isinstance(index, list)


class _Mode(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.calls, self.waits = Counter(), Counter()  # by name
        self.uploaded = 0  # bytes
        self.lstm_types = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        given = _tensors((args, kwargs))
        there = any(map(_is_there, given))
        if function == torch.Tensor.device.__get__ and there:
            return CUDA
        if function == torch.Tensor.is_cpu.__get__:
            return not there
        if name == "pin_memory":
            pinned = args[0].clone()
            pinned.untyped_storage().pinned = True
            return pinned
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
        if there and _waits(name, args):
            self.waits[name] += 1
        if there and name == "lstm":
            # Mixed precision runs cuDNN's LSTM in float16, whichever type it was asked for.
            self.lstm_types.add(torch.float16 if torch.is_autocast_enabled("cpu") else args[0].dtype)
        # CUDA's mixed precision leaves the CPU's tensors alone, and has no rule for joining tensors.
        is_mixed = there and name not in ("cat", "stack")
        with nullcontext() if is_mixed or not given else AUTOCAST("cpu", enabled=False):
            result = function(*args, **kwargs)
        if there and name not in ("copy_", "__set__"):
            self.calls[name] += 1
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
        if there != _is_there(tensor):
            is_queued = there and kwargs.get("non_blocking") and hasattr(tensor.untyped_storage(), "pinned")
            self.waits.update([] if is_queued else ["to the GPU" if there else "to the host"])
            self.uploaded += there * tensor.nbytes
        here = {key: "cpu" if _is_device(value) else value for key, value in kwargs.items()}
        result = function(tensor, *("cpu" if _is_device(value) else value for value in rest), **here)
        return _put(result.clone() if there != _is_there(tensor) else result, there)


@contextmanager
def stand_in_gpu():
    """Yield an object that counts `calls`, `waits` and bytes `uploaded`. Its mixed precision is the CPU's."""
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
