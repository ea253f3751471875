"""ResNet-50 image vectors."""

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torchvision import models, transforms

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
    def __init__(self) -> None:
        self.network = models.resnet50()
        self.network.load_state_dict(load_file(RESNET.folder() / "model.safetensors"))
        self.network.fc = torch.nn.Identity()
        self.network.eval()

    @torch.inference_mode()
    def vector(self, image: Image.Image) -> np.ndarray:
        """The 2048 pooled activations. Images go one by one, so a result never depends on its batch."""
        return np.asarray(self.network(PREPARE(image)[None])[0])
