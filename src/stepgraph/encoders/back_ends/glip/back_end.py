"""GLIP as a back end. It describes regions under the step's text, and gives vectors for the words too."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from stepgraph.compute.devices import device
from stepgraph.core.files import digest, file_digest
from stepgraph.encoders.back_ends.base import BackEnd, Checkpoint, Proposal
from stepgraph.encoders.cache import Arrays
from stepgraph.encoders.settings import BackEnds
from stepgraph.storage.images import open_image

if TYPE_CHECKING:
    from stepgraph.encoders.back_ends.glip.detector import Glip

GENERIC_NAMES = ("food", "object", "container", "tool", "ingredient", "material")


@cache
def _detector(checkpoint: Checkpoint) -> "Glip":
    from stepgraph.encoders.back_ends.glip.detector import Glip

    return Glip(checkpoint.path, device())


class GlipBackEnd(BackEnd):
    region_size = 256
    reads_text = True

    @classmethod
    def files(cls, back_ends: BackEnds) -> Sequence[str]:
        return ("glip_tiny_model_o365_goldg_cc_sbu.pth",)

    def propose(self, images: Sequence[str]) -> Iterator[Proposal]:
        return map(self._propose, images)

    def _propose(self, image: str) -> Proposal:
        top_k = self.features.top_k
        regions = self.cache.get(
            self.recipe(f"regions {file_digest(image)} {top_k}"),
            lambda: _detector(self.checkpoint).regions(open_image(image), GENERIC_NAMES, top_k),
        )
        return Proposal(regions, [GENERIC_NAMES[number] for number in regions["classes"]])

    def describe(self, image: str, boxes: np.ndarray, text: str) -> Arrays:
        """Return the features of the boxes and words. If `image` is empty, a blank picture stands in."""
        return self.cache.get(
            self.recipe(f"describe {image and file_digest(image)} {digest(boxes.tobytes())} {text!r}"),
            lambda: _detector(self.checkpoint).describe(open_image(image) if image else None, boxes, text),
        )

    def detect(self, image: Image.Image, names: Sequence[str], count: int) -> Proposal:
        names = names or GENERIC_NAMES
        regions = _detector(self.checkpoint).regions(image, names, count)
        return Proposal(regions, [names[number] for number in regions["classes"]])


BACK_END = GlipBackEnd
