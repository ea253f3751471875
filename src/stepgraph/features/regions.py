"""Any proposer's regions, described by any encoder."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stepgraph.compute.devices import device as device
from stepgraph.features.cache import Arrays, cached
from stepgraph.features.extract import OWLVIT_PATCHES as OWLVIT_PATCHES
from stepgraph.features.extract import (
    ImageFeatures,
    each_owlvit_regions,
    image_vectors,
    owlvit_precision,
    owlvit_regions,
    precision,
    resnet_name,
)
from stepgraph.features.geometry import iou, with_area
from stepgraph.features.settings import SEEDED, BackEnds, Checkpoint, FeatureSettings
from stepgraph.features.vinvl.tsv import FEATURE_SIZE, Tsv
from stepgraph.features.weights import Weights
from stepgraph.pretrained import OWLVIT
from stepgraph.storage.files import digest, file_digest
from stepgraph.storage.images import open_image
from stepgraph.storage.pinned import PinnedFile

if TYPE_CHECKING:
    from stepgraph.features.glip.detector import Glip
    from stepgraph.features.vinvl.detector import VinVl

REGION_SIZES = {"owlvit": 513, "vinvl": FEATURE_SIZE, "glip": 256}
GLIP_WORD_SIZE = 768
# Regions are proposed without the step's text, so that no label can reach the detector.
GLIP_NAMES = ("food", "object", "container", "tool", "ingredient", "material")

Proposal = tuple[Arrays, list[str] | None]  # regions, and their classes


class Words(NamedTuple):
    """GLIP's reading of a text, with a row for each word piece."""

    vectors: np.ndarray  # (pieces, 768)
    spans: np.ndarray  # (pieces, 2), which is 0, 0 for the pieces that frame a passage


class Description(NamedTuple):
    image: ImageFeatures
    classes: list[str] | None  # OWL-ViT gives none
    words: Words | None  # only GLIP gives them


# Loaded only when the cache misses, and again if the file's digest changes.
@cache
def _vinvl(checkpoint: Path | None, _digest: str) -> "VinVl":
    from stepgraph.features.vinvl.detector import VinVl

    return VinVl(checkpoint, device())


@cache
def _glip(checkpoint: Path | None, _digest: str) -> "Glip":
    from stepgraph.features.glip.detector import Glip

    return Glip(checkpoint, device())


@cache
def _tsv(file: PinnedFile) -> Tsv:
    return Tsv(file.checked())


class Describer:
    def __init__(self, settings: FeatureSettings, back_ends: BackEnds) -> None:
        self.settings, self.back_ends, self.weights = settings, back_ends, Weights(back_ends)

    @cached_property
    def vinvl(self) -> "VinVl":
        return _vinvl(self.weights.paths.get("vinvl"), self.weights.name("vinvl"))

    @cached_property
    def glip(self) -> "Glip":
        return _glip(self.weights.paths.get("glip"), self.weights.name("glip"))

    def made_by(self) -> dict[str, str]:
        """What a table records of how its rows were made."""
        back_ends = self.back_ends
        has_owlvit = "owlvit" in (back_ends.proposer, back_ends.encoder)
        sources = [str(OWLVIT)] * has_owlvit + [self.weights.name(name) for name in back_ends.checkpoints]
        if back_ends.tsv:
            sources.append(f"tsv@sha256:{back_ends.tsv.sha256}")
        return {
            "proposer": back_ends.proposer,
            "encoder": back_ends.encoder,
            "weights": SEEDED if back_ends.seeded else " ".join(sources),
            "image_weights": resnet_name(self.settings.resnet),
            "precision": owlvit_precision(self.settings) if has_owlvit else "float32",
            "image_precision": precision(self.settings),
            "device": device(),
        }

    def describe(self, image: str, text: str) -> Description:
        """One of a step's images, with the step's text."""
        return next(self.describe_each([(image, text)]))

    def describe_each(self, shots: Sequence[tuple[str, str]]) -> Iterator[Description]:
        """`describe`, for many images and their texts. ResNet-50 and OWL-ViT take them side by side."""
        images = [image for image, _ in shots]
        proposals: Iterator[Proposal] = map(self._propose, images)
        if self.back_ends.proposer == "owlvit":
            proposals = (
                (own, None) for own in each_owlvit_regions(images, self.settings.top_k, self.settings)
            )
        vectors = image_vectors(images, self.settings)
        for (image, text), proposal, vector in zip(shots, proposals, vectors, strict=True):
            yield self._description(image, text, proposal, vector)

    def _description(self, image: str, text: str, proposal: Proposal, vector: np.ndarray) -> Description:
        found, classes = proposal
        found = {name: own[: self.settings.top_k] for name, own in found.items()}
        if self.back_ends.encoder == "glip" or self.back_ends.encoder != self.back_ends.proposer:
            found |= self._encode(image, found["boxes"], text)
        return Description(
            ImageFeatures(vector, found["boxes"], found["scores"], _half(found["features"])),
            classes and classes[: self.settings.top_k],
            _words(found) if "words" in found else None,
        )

    def words_alone(self, text: str) -> Words:
        """GLIP's reading of a step that has no image."""
        no_boxes = np.zeros((0, 4), np.float32)
        return _words(
            self._cached("glip", f"alone {text!r}", lambda: self.glip.describe(None, no_boxes, text))
        )

    def _cached(self, back_end: Checkpoint, recipe: str, compute: Callable[[], Arrays]) -> Arrays:
        return cached(back_end, f"{recipe} {self.weights.name(back_end)} {device()}", compute)

    def _propose(self, image: str) -> Proposal:
        """With VinVL or GLIP."""
        top_k, recipe = self.settings.top_k, f"regions {file_digest(image)}"
        if self.back_ends.tsv:
            found, classes = _tsv(self.back_ends.tsv).regions(Path(image), self.back_ends.encoder == "vinvl")
            return found | {"boxes": with_area(found["boxes"])}, classes
        if self.back_ends.proposer == "vinvl":
            found = self._cached("vinvl", recipe, lambda: self.vinvl.regions(open_image(image)))
            return found, [self.weights.vinvl_classes[number] for number in found["classes"]]
        recipe += f" {GLIP_NAMES} {top_k}"
        found = self._cached("glip", recipe, lambda: self.glip.regions(open_image(image), GLIP_NAMES, top_k))
        return found, [GLIP_NAMES[number] for number in found["classes"]]

    def _encode(self, image: str, boxes: np.ndarray, text: str) -> Arrays:
        recipe = f"describe {file_digest(image)} {digest(boxes.tobytes())}"
        if self.back_ends.encoder == "vinvl":
            return self._cached("vinvl", recipe, lambda: self.vinvl.describe(open_image(image), boxes))
        if self.back_ends.encoder == "glip":
            recipe += f" {text!r}"
            return self._cached("glip", recipe, lambda: self.glip.describe(open_image(image), boxes, text))
        recipe += f" {OWLVIT} {owlvit_precision(self.settings)} {device()}"
        return cached("owlvit", recipe, lambda: self._borrow(image, boxes))

    def _borrow(self, image: str, boxes: np.ndarray) -> Arrays:
        """OWL-ViT describes only its own boxes, so each box borrows from the one that overlaps it most."""
        own = owlvit_regions(image, OWLVIT_PATCHES, self.settings)
        return {"features": own["features"][iou(boxes, own["boxes"]).argmax(1)]}


def _half(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.float16:
        return values
    limit = np.finfo(np.float16).max
    return np.asarray(values.clip(-limit, limit), np.float16)


def _words(found: Arrays) -> Words:
    return Words(_half(found["words"]), found["word_spans"])
