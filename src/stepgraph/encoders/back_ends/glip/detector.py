"""GLIP as an encoder of a step's text with its image, and as a proposer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import nms, roi_align
from transformers import AutoTokenizer

from stepgraph.core.geometry import with_area
from stepgraph.encoders.back_ends.glip.network import STRIDES, Network
from stepgraph.encoders.back_ends.pixels import centred_bgr, clipped, extent
from stepgraph.encoders.pretrained import BERT_TOKENIZER, quiet_transformers

SIDES = 800, 1333
STD = (57.375, 57.12, 58.395)
MAX_PIECES = 256
CANDIDATES, MAX_OVERLAP = 3000, 0.6


class Glip:
    def __init__(self, checkpoint: Path | None, device: str = "cpu") -> None:
        quiet_transformers()
        self.device = device
        self.tokenizer = AutoTokenizer.from_pretrained(BERT_TOKENIZER.folder())
        self.network = Network.load(checkpoint, device)

    def _encode_image(self, image: Image.Image | None) -> tuple[Tensor, list[Tensor]]:
        """Return the pixels and their feature pyramid. With no image, use a small mean-coloured square."""
        pixels = centred_bgr(image, *SIDES) if image else torch.zeros(1, 3, 32, 32)
        pixels = (pixels / torch.tensor(STD).view(3, 1, 1)).to(self.device)
        height, width = pixels.shape[-2:]
        return pixels, self.network.backbone(F.pad(pixels, (0, -width % 32, 0, -height % 32)))

    def _passages(self, text: str) -> list[tuple[Tensor, Tensor]]:
        """Return the word pieces of each passage that fits, and their spans in the text."""
        encoding = self.tokenizer(
            text,
            max_length=MAX_PIECES,
            truncation=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        pairs = zip(encoding["input_ids"], encoding["offset_mapping"], strict=True)
        return [(torch.tensor(pieces, device=self.device), torch.tensor(spans)) for pieces, spans in pairs]

    @torch.inference_mode()
    def describe(self, image: Image.Image | None, boxes: np.ndarray, text: str) -> dict[str, np.ndarray]:
        """Return each box's `features`, and the `words` with their `word_spans`.

        A box's features are the mean of the finest feature map inside it.

        A long text is read a passage at a time, and the map is the one fused with the first.
        """
        pixels, levels = self._encode_image(image)
        pieces, spans = zip(*self._passages(text), strict=True)
        maps, first_words = self.network.fuse(levels, pieces[0])
        words = [first_words, *(self.network.fuse(levels, passage)[1] for passage in pieces[1:])]
        pooled = roi_align(
            maps[0], [pixels.new_tensor(boxes) * extent(pixels)], 1, 1 / STRIDES[0], aligned=True
        )
        return {
            "features": pooled.flatten(1).cpu().numpy(),
            "words": torch.cat(words).cpu().numpy(),
            "word_spans": torch.cat(spans).int().numpy(),
        }

    @torch.inference_mode()
    def regions(self, image: Image.Image, names: Sequence[str], top_k: int) -> dict[str, np.ndarray]:
        """Return the `boxes`, `scores` and `classes` of the named things, best first.

        A class indexes `names`.
        """
        pixels, levels = self._encode_image(image)
        pieces, spans = self._passages("".join(f"{name}. " for name in names))[0]
        boxes, probabilities, centerness = self.network.head.detect(*self.network.fuse(levels, pieces))

        lengths = torch.tensor([len(name) for name in names])
        ends = (lengths + 2).cumsum(0) - 2
        inside = ((spans[:, 1:] > ends - lengths) & (spans[:, 1:] <= ends)).to(probabilities)  # pieces, names
        by_name = probabilities @ F.normalize(inside, p=1, dim=0)
        scores, classes = (by_name * centerness[:, None]).sqrt().max(1)
        boxes, best = clipped(boxes, pixels), scores.argsort(descending=True, stable=True)[:CANDIDATES]
        kept = best[nms(boxes[best], scores[best], MAX_OVERLAP)[:top_k]]
        return {
            "boxes": with_area((boxes[kept] / extent(pixels)).cpu().numpy()),
            "scores": scores[kept].cpu().numpy(),
            "classes": classes[kept].cpu().numpy(),
        }
