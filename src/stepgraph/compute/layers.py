"""Faster inference layers for frozen networks.

On a CPU, torch repacks each weight for oneDNN at every call, which takes a third of the time for one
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
        # Packing waits for the first call, because the best layout depends on the input's shape, which is
        # constant.
        self.packed: Tensor | None = None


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


class _Int8Linear(nn.Module):
    """A linear layer in 8-bit integers.

    Each input row has its own scale, so that a few outlier tokens do not cost the others their precision.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, self.bias = layer.weight.detach(), layer.bias.detach()
        self.scales = _scales(weight)[:, 0]
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().char(), None)

    def forward(self, values: Tensor) -> Tensor:
        scales = _scales(values)
        # VNNI takes unsigned inputs, so the zero point is 128. The extra 0.5 makes the truncating cast round.
        quantised = torch.addcmul(torch.tensor(128.5), values, 1 / scales).byte()
        out: Tensor = torch.ops.onednn.qlinear_pointwise(
            quantised,
            1.0,
            128,
            self.packed,
            self.scales,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            *_NO_ACTIVATION,
        )
        return torch.addcmul(self.bias, out, scales, out=out)


def _scales(rows: Tensor) -> Tensor:
    """Return each row's quantisation scale, which maps it into -127 to 127."""
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_(min=1e-8) / 127


def make_int8(network: nn.Module) -> None:
    """Run a network's linear layers in 8-bit integers, on a CPU that `has_int8`."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, _Int8Linear(layer))


def make_fast(network: nn.Module, bfloat16: bool, kind: type[nn.Linear | nn.Conv2d]) -> None:
    """Optimise a network's layers of one kind for inference under `mixed_precision`.

    The network can no longer be trained afterwards.
    """
    dtype = torch.bfloat16 if bfloat16 else torch.float32
    can_pack = device() == "cpu" and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()
    can_pack = can_pack and (not bfloat16 or _ONEDNN._is_mkldnn_bf16_supported())
    network.to(device())
    for name, layer in list(network.named_modules()):
        if isinstance(layer, kind) and can_pack:
            packed_layer = (
                _Convolution(layer, dtype) if isinstance(layer, nn.Conv2d) else _Linear(layer, dtype)
            )
            network.set_submodule(name, packed_layer)
        elif isinstance(layer, kind):
            layer.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
