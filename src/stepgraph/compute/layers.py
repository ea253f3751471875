"""Frozen networks, made fast on the device.

On a CPU, torch lays a weight out for oneDNN anew at every call, which takes a third of the time for one
image. These layers do it once, with the operators that torch.compile uses, and need no compiler.
"""

import platform

import torch
from torch import Tensor, nn

from stepgraph.compute.devices import device

_ONEDNN = torch.ops.mkldnn
_NO_ACTIVATION: tuple[str, list[float], str] = ("none", [], "")


class _Packed(nn.Module):
    def __init__(self, layer: nn.Linear | nn.Conv2d, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = layer.weight.detach().to(dtype)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        self.packed: Tensor | None = None  # the best layout depends on the input's shape, which is constant


class _Linear(_Packed):
    def forward(self, values: Tensor) -> Tensor:
        if self.packed is None:
            self.packed = _ONEDNN._reorder_linear_weight(self.weight, values.shape[:-1].numel())
        out: Tensor = _ONEDNN._linear_pointwise(
            values.to(self.weight.dtype), self.packed, self.bias, *_NO_ACTIVATION
        )
        return out


class _Convolution(_Packed):
    def __init__(self, layer: nn.Conv2d, dtype: torch.dtype) -> None:
        super().__init__(layer, dtype)
        self.geometry = layer.padding, layer.stride, layer.dilation, layer.groups

    def forward(self, values: Tensor) -> Tensor:
        values = values.to(self.weight.dtype, memory_format=torch.channels_last)
        if self.packed is None:
            self.packed = _ONEDNN._reorder_convolution_weight(self.weight, *self.geometry, values.shape)
        out: Tensor = _ONEDNN._convolution_pointwise(
            values, self.packed, self.bias, *self.geometry, *_NO_ACTIVATION
        )
        return out


def make_fast(network: nn.Module, bfloat16: bool, kind: type[nn.Linear | nn.Conv2d]) -> None:
    """Ready a network's layers of one kind to run under `mixed_precision`. It can no longer be trained."""
    dtype = torch.bfloat16 if bfloat16 else torch.float32
    packs = device() == "cpu" and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()
    packs = packs and (not bfloat16 or _ONEDNN._is_mkldnn_bf16_supported())
    network.to(device())
    for name, layer in list(network.named_modules()):
        if isinstance(layer, kind) and packs:
            fast = _Convolution(layer, dtype) if isinstance(layer, nn.Conv2d) else _Linear(layer, dtype)
            network.set_submodule(name, fast)
        elif isinstance(layer, kind):
            layer.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
