"""ResNet-50 image vectors."""

import copy
from functools import cache
from itertools import pairwise
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn
from torchvision import models, transforms

from stepgraph.compute.devices import device
from stepgraph.compute.layers import make_fast
from stepgraph.compute.running import Runner
from stepgraph.compute.tensors import mixed_precision
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders.pretrained import RESNET

GPU_BATCH = 64
# The whole frame is squeezed in: a centre crop would miss a change near the edge.
PREPARE = transforms.Compose(
    [
        transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
    ]
)


class ResNet:
    def __init__(self, weights: Path | None = None) -> None:
        """Load the network. `weights` has torchvision's names, and any classifier in it is not used."""
        path = weights or RESNET.folder() / "model.safetensors"
        with torch.device("meta"):  # This skips the random initialisation.
            self.network = models.resnet50()
        self.network.fc = nn.Identity()
        try:
            state = dict(torch.load(path, "cpu", weights_only=True))  # It reads .safetensors too.
            self.network.load_state_dict(
                {k: v for k, v in state.items() if not k.startswith("fc.")}, assign=True
            )
        except (SafetensorError, UnpicklingError, EOFError, RuntimeError, TypeError, LookupError):
            raise StepgraphError(f"{path}: not a state dict of torchvision's resnet50") from None
        self.network.float().eval()
        self._runner = cache(self._new_runner)

    def runner(self, bfloat16: bool) -> Runner[Image.Image, np.ndarray]:
        """Return a runner that gives each image's 2048 pooled activations, in float32."""
        return self._runner(bfloat16, device())

    def _new_runner(self, bfloat16: bool, _device: str) -> Runner[Image.Image, np.ndarray]:
        make_fast(network := _folded(self.network), bfloat16, nn.Conv2d)

        def forward(pixels: Tensor) -> list[np.ndarray]:
            with mixed_precision(bfloat16):
                return list(network(pixels).float().numpy(force=True))

        return Runner(PREPARE, forward, GPU_BATCH)


def _folded(network: nn.Module) -> nn.Module:
    """Return a copy with each batch norm folded into the convolution before it."""
    network = copy.deepcopy(network)
    for (name, layer), (next_name, next_layer) in pairwise(list(network.named_modules())):
        if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
            network.set_submodule(name, nn.utils.fuse_conv_bn_eval(layer, next_layer))
            network.set_submodule(next_name, nn.Identity())
    return network
