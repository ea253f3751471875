"""The interface that every back end implements."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from PIL import Image

from stepgraph.compute.devices import device
from stepgraph.core.registry import member_name
from stepgraph.core.validation import Settings, validate
from stepgraph.encoders.cache import Arrays, Cache
from stepgraph.encoders.settings import BackEnds, FeatureSettings

_SHARED_CODE = ("encoders/back_ends/checkpoints.py", "encoders/back_ends/pixels.py", "core/geometry.py")


class Proposal(NamedTuple):
    """An image's regions, best first."""

    regions: Arrays  # `boxes` as fractions of the image, `scores`, and `features` if proposing yields them
    classes: list[str] | None = None


class Question(NamedTuple):
    """What `describe` is given."""

    image: str
    boxes: np.ndarray
    text: str


class Checkpoint(NamedTuple):
    """The weights that the user brings for a back end."""

    path: Path | None  # None if they are seeded
    name: str


class BackEnd(ABC):
    """A pretrained network that proposes an image's regions, and describes those of any proposer."""

    region_size: ClassVar[int]  # the length of a region's features
    extends: ClassVar[str | None] = None  # the back end whose features its own begin with
    reads_text: ClassVar[bool] = False  # whether `describe` depends on the step's text
    settings_class: ClassVar[type[Settings]] = Settings  # of its section of `regions.options`

    def __init__(self, features: FeatureSettings, back_ends: BackEnds, checkpoint: Checkpoint | None) -> None:
        """Validate the settings. This must be quick, so load the network only when the cache misses."""
        self.name = member_name(type(self).__module__, "back_end")
        self.features, self.back_ends, self.checkpoint = features, back_ends, checkpoint
        options, where = back_ends.options.get(self.name, {}), f"regions.options.{self.name}"
        self.settings: Any = validate(self.settings_class, options, where)
        file = Path(inspect.getfile(type(self)))
        self.cache = Cache(self.name, file.parent if file.stem == "back_end" else file, *_SHARED_CODE)

    @classmethod
    def files(cls, back_ends: BackEnds) -> Sequence[str]:
        """Name the files that the user must bring in the folder `regions.weights`, the checkpoint first."""
        return ()

    @property
    def source(self) -> str:
        """Return the name of its weights, for feature tables and the cache's keys."""
        return self.checkpoint.name if self.checkpoint else self.name

    @property
    def precision(self) -> str:
        return "float32"

    def recipe(self, inputs: str) -> str:
        """Return the cache key for what this back end computes from these inputs."""
        return f"{inputs} {self.source} {self.settings} {self.precision} {device()}"

    @abstractmethod
    def propose(self, images: Sequence[str]) -> Iterable[Proposal]:
        """Find the regions of each image file. It gets no text, so that no label can reach the detector."""

    @abstractmethod
    def describe(self, image: str, boxes: np.ndarray, text: str) -> Arrays:
        """Return the boxes' `features`. A back end that reads the text adds `words` and `word_spans`."""

    def describe_each(self, questions: Sequence[Question]) -> Iterable[Arrays]:
        """Describe several images. A back end whose network takes batches overrides this, to fill them."""
        return (self.describe(*question) for question in questions)

    def detect(self, image: Image.Image, names: Sequence[str], count: int) -> Proposal:
        """Find the best regions and their classes, for `check-weights`. `names` are things to look for."""
        raise NotImplementedError(f"{self.name} has no checkpoint to check")
