"""OWL-ViT, as the proposer of regions and as their encoder.

The detector's logit for a name in a region is (embedding . name + shift) * scale. Shift and scale are
folded into the region's features here, so the logit is a plain dot product with the name's vector, and
cached regions can be scored against any name without another pass over the image.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F
from torchvision.ops import box_convert, nms
from transformers import AutoTokenizer, OwlViTForObjectDetection, OwlViTImageProcessor

from stepgraph.pretrained import OWLVIT, quiet_transformers

# Regions are proposed without the step's text, so that no label can reach the detector.
GENERIC_NAMES = ("food", "an object", "a container", "a tool", "an ingredient", "a material")
MAX_OVERLAP = 0.7
MIN_SIDE = 0.005


class OwlVit:
    def __init__(self) -> None:
        quiet_transformers()
        folder = OWLVIT.folder()
        self.detector = OwlViTForObjectDetection.from_pretrained(folder).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.processor = OwlViTImageProcessor.from_pretrained(folder)
        self._name_vector = lru_cache(maxsize=50_000)(self._encode_name)

    def name_vectors(self, names: Sequence[str]) -> np.ndarray:
        """One row per name. `features @ row` gives each region's logit for "a photo of NAME"."""
        size = self.detector.config.text_config.hidden_size + 1
        return np.array([self._name_vector(name.lower()) for name in names], np.float32).reshape(-1, size)

    @torch.inference_mode()
    def _encode_name(self, name: str) -> np.ndarray:
        tokens = self.tokenizer(f"a photo of {name}", truncation=True, max_length=16, return_tensors="pt")
        text = self.detector.owlvit.text_model(tokens["input_ids"]).pooler_output
        return np.append(F.normalize(self.detector.owlvit.text_projection(text))[0].numpy(), np.float32(1))

    @torch.inference_mode()
    def regions(self, image: Image.Image, top_k: int, bfloat16: bool) -> dict[str, np.ndarray]:
        """The likeliest objects' `boxes`, `scores` and `features`, best first. There is always one."""
        pixels = self.processor(images=image, return_tensors="pt")["pixel_values"]
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            grid = self.detector.image_embedder(pixels)[0].float()
        patches = grid.flatten(1, 2)
        boxes = box_convert(self.detector.box_predictor(patches, grid)[0], "cxcywh", "xyxy")
        corner = boxes[:, :2].clamp(0, 1 - MIN_SIDE)
        boxes = torch.cat([corner, boxes[:, 2:].maximum(corner + MIN_SIDE).clamp(max=1)], 1)

        head = self.detector.class_head
        scale = F.elu(head.logit_scale(patches[0])) + 1
        features = torch.cat([F.normalize(head.dense0(patches[0])), head.logit_shift(patches[0])], 1) * scale
        scores = (features @ torch.from_numpy(self.name_vectors(GENERIC_NAMES)).T).amax(1).sigmoid()
        keep = nms(boxes, scores, MAX_OVERLAP)[:top_k]
        return {
            "boxes": boxes[keep].numpy(),
            "scores": scores[keep].numpy(),
            "features": features[keep].half().numpy(),
        }
