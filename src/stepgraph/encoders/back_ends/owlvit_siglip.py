"""OWL-ViT's regions, each with SigLIP's vector after OWL-ViT's own features.

OWL-ViT finds boxes well, but SigLIP knows better what is in them, and so whether a thing is there at all.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import tee

import numpy as np

from stepgraph.encoders.back_ends.base import BackEnd, Proposal, Question
from stepgraph.encoders.back_ends.owlvit.back_end import OwlVitBackEnd
from stepgraph.encoders.cache import Arrays
from stepgraph.encoders.pretrained import OWLVIT, SIGLIP
from stepgraph.encoders.siglip.matching import SIGLIP_SIZE, siglip_regions


def _joined(regions: Arrays, vectors: np.ndarray) -> Arrays:
    return regions | {"features": np.hstack([regions["features"], vectors])}


class OwlVitSiglipBackEnd(BackEnd):
    region_size = OwlVitBackEnd.region_size + SIGLIP_SIZE
    extends = "owlvit"

    @cached_property
    def _owlvit(self) -> OwlVitBackEnd:
        return OwlVitBackEnd(self.features, self.back_ends, None)

    @property
    def source(self) -> str:
        return f"{OWLVIT} {SIGLIP}"

    @property
    def precision(self) -> str:
        return self._owlvit.precision

    def propose(self, images: Sequence[str]) -> Iterator[Proposal]:
        for_vectors, proposals = tee(self._owlvit.propose(images))
        boxes = (proposal.regions["boxes"] for proposal in for_vectors)
        vectors = siglip_regions(zip(images, boxes, strict=True), self.features)
        return (Proposal(_joined(p.regions, v)) for p, v in zip(proposals, vectors, strict=True))

    def describe(self, image: str, boxes: np.ndarray, text: str) -> Arrays:
        return next(self.describe_each([Question(image, boxes, text)]))

    def describe_each(self, questions: Sequence[Question]) -> Iterator[Arrays]:
        vectors = siglip_regions([(image, boxes) for image, boxes, _ in questions], self.features)
        return map(_joined, self._owlvit.describe_each(questions), vectors)


BACK_END = OwlVitSiglipBackEnd
