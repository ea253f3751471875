"""VinVL as a proposer and an encoder, with the settings that its makers give for extracting features."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_iou, nms

from stepgraph.core.geometry import with_area
from stepgraph.encoders.back_ends.pixels import centred_bgr, clipped, extent, grid_points, moved
from stepgraph.encoders.back_ends.vinvl.network import STRIDE, Network

SIDES = 600, 1000
ANCHOR_SHAPES = ((23, 12), (16, 16), (11, 22))  # the ratios 1/2, 1 and 2, in whole pixels
ANCHOR_SCALES = (2, 4, 8, 16, 32)
CANDIDATES, PROPOSALS, PROPOSAL_OVERLAP = 6000, 300, 0.7
CLASS_OVERLAP, MIN_SCORE, FEWEST, MOST = 0.3, 0.2, 10, 100


class VinVl:
    def __init__(self, checkpoint: Path | None, device: str = "cpu") -> None:
        self.device = device
        self.network = Network.load(checkpoint, device)
        self.network.to(memory_format=torch.channels_last)

    def _encode_image(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        pixels = centred_bgr(image, *SIDES).to(self.device, memory_format=torch.channels_last)
        return pixels, self.network.backbone(pixels)

    @torch.inference_mode()
    def regions(self, image: Image.Image) -> dict[str, np.ndarray]:
        """Return the objects' `boxes`, `scores`, `classes` and `features`, best first."""
        pixels, features = self._encode_image(image)
        boxes = self._propose(pixels, features)
        pooled = self.network.pool(features, boxes)
        kept, scores, classes = select(boxes, self.network.classify(pooled))
        return {
            "boxes": with_area((boxes[kept] / extent(pixels)).cpu().numpy()),
            "scores": scores.cpu().numpy(),
            "classes": classes.cpu().numpy(),
            "features": pooled[kept].cpu().numpy(),
        }

    @torch.inference_mode()
    def describe(self, image: Image.Image, boxes: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `features` of another proposer's boxes."""
        pixels, features = self._encode_image(image)
        return {
            "features": self.network.pool(features, pixels.new_tensor(boxes) * extent(pixels)).cpu().numpy()
        }

    def _propose(self, pixels: Tensor, features: Tensor) -> Tensor:
        logits, deltas = self.network.rpn(features)
        sides = [(wide * scale, high * scale) for wide, high in ANCHOR_SHAPES for scale in ANCHOR_SCALES]
        centres, sizes = moved(
            grid_points(features, STRIDE)[:, None] + STRIDE / 2, pixels.new_tensor(sides), deltas
        )
        # A box includes its last pixel here, but not in the overlaps that `nms` measures.
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2 - 1], -1).flatten(0, 1)
        probabilities, best = logits.flatten().sigmoid().topk(min(CANDIDATES, len(boxes)))
        boxes = clipped(boxes[best], pixels)
        return boxes[nms(boxes, probabilities, PROPOSAL_OVERLAP)[:PROPOSALS]]


def beaten(boxes: Tensor, probabilities: Tensor) -> Tensor:
    """Return which boxes non-maximum suppression drops in each class, as (boxes, classes).

    The classes share their boxes, so one pass down the ranks serves them all, and never waits for a GPU.
    """
    overlapping = box_iou(boxes, boxes).double() > CLASS_OVERLAP  # `nms` compares in float64 too.
    overlapping.fill_diagonal_(False)
    dropped: Tensor = overlapping.new_zeros(probabilities.T.shape)
    for contenders in probabilities.argsort(dim=0, descending=True, stable=True):
        dropped |= overlapping.index_select(0, contenders) & ~dropped.gather(1, contenders[:, None])
    return dropped.T


def select(boxes: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the boxes to keep, with their scores and classes.

    A box takes the likeliest class in which no overlapping box beats it.
    """
    unbeaten = probabilities.masked_fill(beaten(boxes, probabilities), 0)
    unbeaten[:, 0] = 0  # The first class is the background.
    scores, classes = unbeaten.max(1)
    count = min(max(int((scores >= MIN_SCORE).sum()), FEWEST), MOST, max(int(scores.count_nonzero()), 1))
    kept = scores.argsort(descending=True, stable=True)[:count]
    return kept, scores[kept], classes[kept]
