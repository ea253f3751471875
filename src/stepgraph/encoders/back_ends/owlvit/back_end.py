"""OWL-ViT as a back end. Its regions can be scored against any name, with `name_vectors`."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from stepgraph.compute.devices import has_bfloat16, has_int8
from stepgraph.core.files import digest, file_digest
from stepgraph.core.geometry import iou
from stepgraph.encoders.back_ends.base import BackEnd, Proposal, Question
from stepgraph.encoders.cache import Arrays, Cache
from stepgraph.encoders.pretrained import OWLVIT
from stepgraph.encoders.settings import precision
from stepgraph.storage.images import open_image

if TYPE_CHECKING:
    from stepgraph.encoders.back_ends.owlvit.detector import OwlVit

PATCHES = 576
_CODE = ("encoders/back_ends/owlvit/detector.py", "compute/layers.py")
_REGIONS, _ALL_PATCHES = Cache("owlvit", *_CODE), Cache("patches", *_CODE)


@cache
def _detector() -> "OwlVit":
    from stepgraph.encoders.back_ends.owlvit.detector import OwlVit

    return OwlVit()


def name_vectors(names: Sequence[str]) -> np.ndarray:
    """Return a row for each name, whose dot product with a region's features is the detector's logit."""
    return _detector().name_vectors(names)


def name_logits(names: Sequence[str], features: np.ndarray) -> np.ndarray:
    """Return the detector's logit for each name and region, from features that begin with OWL-ViT's."""
    vectors = name_vectors(names)
    return np.asarray(vectors @ features[:, : vectors.shape[1]].astype(np.float32).T)


class OwlVitBackEnd(BackEnd):
    region_size = 513

    @property
    def source(self) -> str:
        return str(OWLVIT)

    @property
    def precision(self) -> str:
        """Return the precision to run in.

        OWL-ViT takes nearly all of the time, so where there is no bfloat16, `auto` tries 8 bits.
        """
        is_auto = self.features.precision == "auto"
        return "int8" if is_auto and not has_bfloat16() and has_int8() else precision(self.features)

    def propose(self, images: Sequence[str]) -> Iterator[Proposal]:
        return map(Proposal, self._regions(images, self.features.top_k))

    def describe(self, image: str, boxes: np.ndarray, text: str) -> Arrays:
        return next(self.describe_each([Question(image, boxes, text)]))

    def describe_each(self, questions: Sequence[Question]) -> Iterator[Arrays]:
        """Give each box the features of the OWL-ViT box that overlaps it most.

        OWL-ViT can describe only the boxes that it predicts itself.
        """

        def recipe(question: Question) -> str:
            return self.recipe(f"describe {file_digest(question.image)} {digest(question.boxes.tobytes())}")

        def borrow(new: list[Question]) -> Iterator[Arrays]:
            images = [question.image for question in new]
            for question, patches in zip(new, self._regions(images, PATCHES), strict=True):
                yield {"features": patches["features"][iou(question.boxes, patches["boxes"]).argmax(1)]}

        return self.cache.get_each(questions, recipe, borrow)

    def _regions(self, images: Sequence[str], top_k: int) -> Iterator[Arrays]:
        bfloat16, int8 = self.precision == "bfloat16", self.precision == "int8"
        return (_ALL_PATCHES if top_k == PATCHES else _REGIONS).get_each(
            images,
            lambda image: self.recipe(f"{file_digest(image)} {top_k}"),
            lambda new: _detector().runner(top_k, bfloat16, int8).each(new, open_image),
        )


BACK_END = OwlVitBackEnd
