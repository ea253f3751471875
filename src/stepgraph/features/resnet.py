"""ResNet-50 image vectors."""

from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torchvision import models, transforms

from stepgraph.errors import StepgraphError
from stepgraph.pretrained import RESNET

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
        """`weights` has torchvision's names. Its classifier, if it has one, is not used."""
        path = weights or RESNET.folder() / "model.safetensors"
        self.network = models.resnet50()
        self.network.fc = torch.nn.Identity()
        try:
            state = dict(torch.load(path, "cpu", weights_only=True))  # it reads .safetensors too
            self.network.load_state_dict({k: v for k, v in state.items() if not k.startswith("fc.")})
        except (SafetensorError, UnpicklingError, EOFError, RuntimeError, TypeError, LookupError):
            raise StepgraphError(f"{path}: not a state dict of torchvision's resnet50") from None
        self.network.eval()

    @torch.inference_mode()
    def vector(self, image: Image.Image) -> np.ndarray:
        """The 2048 pooled activations. Images go one by one, so a result never depends on its batch."""
        return np.asarray(self.network(PREPARE(image)[None])[0])
