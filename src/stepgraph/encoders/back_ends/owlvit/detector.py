"""OWL-ViT, as the proposer of regions and as their encoder.

The detector's logit for a name in a region is (embedding . name + shift) * scale. Shift and scale are
folded into the region's features here, so the logit is a plain dot product with the name's vector, and
cached regions can be scored against any name without another pass over the image.
"""

import copy
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_convert, nms
from transformers import AutoTokenizer, OwlViTForObjectDetection, OwlViTImageProcessor

from stepgraph.compute.devices import device
from stepgraph.compute.layers import make_fast, make_int8
from stepgraph.compute.running import Runner, in_threads
from stepgraph.compute.tensors import mixed_precision
from stepgraph.encoders.pretrained import AS_PINNED, OWLVIT, quiet_transformers

# Regions are proposed without the step's text, so that no label can reach the detector.
GENERIC_NAMES = ("food", "an object", "a container", "a tool", "an ingredient", "a material")
MAX_OVERLAP = 0.7
MIN_SIDE = 0.005
GPU_BATCH = 32

Regions = dict[str, np.ndarray]


class OwlVit:
    def __init__(self) -> None:
        quiet_transformers()
        folder = OWLVIT.folder()
        self.detector = OwlViTForObjectDetection.from_pretrained(folder, **AS_PINNED).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.processor = OwlViTImageProcessor.from_pretrained(folder)
        self._name_vector = lru_cache(maxsize=50_000)(self._encode_name)
        self._runner = cache(self._new_runner)

    def name_vectors(self, names: Sequence[str]) -> np.ndarray:
        """Return one row per name. `features @ row` gives each region's logit for "a photo of NAME"."""
        size = self.detector.config.text_config.hidden_size + 1
        return np.array([self._name_vector(name.lower()) for name in names], np.float32).reshape(-1, size)

    @torch.inference_mode()
    def _encode_name(self, name: str) -> np.ndarray:
        tokens = self.tokenizer(f"a photo of {name}", truncation=True, max_length=16, return_tensors="pt")
        text = self.detector.owlvit.text_model(tokens["input_ids"]).pooler_output
        return np.append(F.normalize(self.detector.owlvit.text_projection(text))[0].numpy(), np.float32(1))

    def runner(self, top_k: int, bfloat16: bool, int8: bool = False) -> Runner[Image.Image, Regions]:
        """Return a runner that gives the likeliest objects' `boxes`, `scores` and `features`, best first.

        There is always one. With `int8`, the transformer's linear layers use that, and the rest float32.
        """
        return self._runner(top_k, bfloat16 and not int8, int8, device())

    def _new_runner(
        self, top_k: int, bfloat16: bool, int8: bool, device_name: str
    ) -> Runner[Image.Image, Regions]:
        # The copy leaves out the text model, which stays on the CPU.
        detector: Any = copy.deepcopy(self.detector, {id(self.detector.owlvit.text_model): None})
        vision = detector.to(device_name).owlvit.vision_model
        if int8:
            _fold_activations(vision)
            make_int8(vision)
        else:
            make_fast(vision, bfloat16, nn.Linear)
        (generic,) = in_threads(lambda names: np.stack(list(map(self._encode_name, names))), [GENERIC_NAMES])
        names = torch.from_numpy(generic).to(device_name)

        def forward(pixels: Tensor) -> list[Regions]:
            with mixed_precision(bfloat16):
                grid = detector.image_embedder(pixels)[0].float()
            patches, head = grid.flatten(1, 2), detector.class_head
            scale = F.elu(head.logit_scale(patches)) + 1
            embeddings = F.normalize(head.dense0(patches), dim=-1)
            features = torch.cat([embeddings, head.logit_shift(patches)], -1) * scale
            scores = (features @ names.T).amax(-1).sigmoid()
            boxes = detector.box_predictor(patches, grid)
            return [_best(*outputs, top_k) for outputs in zip(boxes, scores, features, strict=True)]

        return Runner(self._pixels, forward, GPU_BATCH)

    def _pixels(self, image: Image.Image) -> Tensor:
        pixels: Tensor = self.processor(images=image, return_tensors="pt")["pixel_values"][0]
        return pixels


@torch.no_grad()
def _fold_activations(vision: Any) -> None:
    """Replace the activation with SiLU, which is faster.

    x * sigmoid(1.702 x) takes three passes. With the constant moved into the weights, it is SiLU's one.
    """
    for layer in vision.encoder.layers:
        layer.mlp.fc1.weight *= 1.702
        layer.mlp.fc1.bias *= 1.702
        layer.mlp.fc2.weight /= 1.702
        layer.mlp.activation_fn = nn.SiLU(inplace=True)


def _best(centred: Tensor, scores: Tensor, features: Tensor, top_k: int) -> Regions:
    boxes = box_convert(centred, "cxcywh", "xyxy")
    corner = boxes[:, :2].clamp(0, 1 - MIN_SIDE)
    boxes = torch.cat([corner, boxes[:, 2:].maximum(corner + MIN_SIDE).clamp(max=1)], 1)
    keep = nms(boxes, scores, MAX_OVERLAP)[:top_k]
    regions = {"boxes": boxes[keep], "scores": scores[keep], "features": features[keep].half()}
    return {name: tensor.numpy(force=True) for name, tensor in regions.items()}
