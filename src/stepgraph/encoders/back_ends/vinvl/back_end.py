"""VinVL as a back end, from its checkpoint or from the TSV file that its makers' code writes."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from stepgraph.compute.devices import device
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import digest, file_digest, read_text
from stepgraph.core.geometry import with_area
from stepgraph.encoders.back_ends.base import BackEnd, Checkpoint, Proposal
from stepgraph.encoders.back_ends.vinvl.tsv import FEATURE_SIZE, Tsv
from stepgraph.encoders.cache import Arrays
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.storage.images import open_image
from stepgraph.storage.pinned import PinnedFile

if TYPE_CHECKING:
    from stepgraph.encoders.back_ends.vinvl.detector import VinVl

LABEL_MAP = "VG-SGG-dicts-vgoi6-clipped.json"
CLASSES = 1595  # the first is the background


@cache
def _detector(checkpoint: Checkpoint) -> "VinVl":
    from stepgraph.encoders.back_ends.vinvl.detector import VinVl

    return VinVl(checkpoint.path, device())


@cache
def _tsv(file: PinnedFile) -> Tsv:
    return Tsv(file.checked())


def _read_label_map(path: Path) -> list[str]:
    try:
        names = {int(number): name for name, number in json.loads(read_text(path))["label_to_idx"].items()}
        return ["background", *(names[number] for number in range(1, CLASSES))]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StepgraphError(
            f"{path}: not VinVL's label map, whose `label_to_idx` counts from 1 to {CLASSES - 1}"
        ) from None


class VinVlBackEnd(BackEnd):
    region_size = FEATURE_SIZE

    def __init__(self, features: FeatureSettings, back_ends: BackEnds, checkpoint: Checkpoint | None) -> None:
        super().__init__(features, back_ends, checkpoint)
        self.classes = [f"class {number}" for number in range(CLASSES)]
        if checkpoint and checkpoint.path:
            self.classes = _read_label_map(checkpoint.path.with_name(LABEL_MAP))

    @classmethod
    def files(cls, back_ends: BackEnds) -> Sequence[str]:
        return () if back_ends.tsv else ("vinvl_vg_x152c4.pth", LABEL_MAP)

    @property
    def source(self) -> str:
        return f"tsv@sha256:{self.back_ends.tsv.sha256}" if self.back_ends.tsv else super().source

    def propose(self, images: Sequence[str]) -> Iterator[Proposal]:
        return map(self._propose, images)

    def _propose(self, image: str) -> Proposal:
        if self.back_ends.tsv:
            regions, classes = _tsv(self.back_ends.tsv).regions(
                Path(image), self.back_ends.encoder == self.name
            )
            return Proposal(regions | {"boxes": with_area(regions["boxes"])}, classes)
        recipe = self.recipe(f"regions {file_digest(image)}")
        return self._named(
            self.cache.get(recipe, lambda: _detector(self.checkpoint).regions(open_image(image)))
        )

    def describe(self, image: str, boxes: np.ndarray, text: str) -> Arrays:
        recipe = self.recipe(f"describe {file_digest(image)} {digest(boxes.tobytes())}")
        return self.cache.get(recipe, lambda: _detector(self.checkpoint).describe(open_image(image), boxes))

    def detect(self, image: Image.Image, names: Sequence[str], count: int) -> Proposal:
        return self._named(_detector(self.checkpoint).regions(image))

    def _named(self, regions: Arrays) -> Proposal:
        return Proposal(regions, [self.classes[number] for number in regions["classes"]])


BACK_END = VinVlBackEnd
