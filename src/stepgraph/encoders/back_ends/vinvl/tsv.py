"""VinVL's own `predictions.tsv`: on each line an image's key, a tab, and its objects as JSON."""

import base64
import codecs
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest, naming
from stepgraph.storage.images import read_image

FEATURE_SIZE = 2048
MAX_LINE_BYTES = 64 << 20  # 100 regions with every optional field take 6 MB


class Detection(BaseModel):
    rect: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    name: str = Field(alias="class")
    conf: float = Field(ge=0, le=1)
    feature: str | None = None


class Line(BaseModel):
    objects: list[Detection]


class Tsv:
    """An index of the file. Only the lines' offsets are kept in memory, as each image takes a megabyte."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[str, tuple[int, int]] = {}  # by key: the line's number, and where its JSON starts
        self._claimed: dict[str, Path] = {}
        with naming(path), path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise StepgraphError(f"{path}: line {number}: over {MAX_LINE_BYTES >> 20} MB")
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    self._index(number, line, file.tell())

    def _index(self, number: int, line: bytes, end: int) -> None:
        start, tab, content = line.partition(b"\t")
        key = start.decode("utf-8-sig").strip()
        if not tab:
            raise StepgraphError(f"{self.path}: line {number}: no tab after the image's key")
        if key in self._lines:
            raise StepgraphError(
                f"{self.path}: lines {self._lines[key][0]} and {number} have the key {key!r:.80}"
            )
        self._lines[key] = number, end - len(content)

    def _key(self, image: Path) -> str:
        """Return the key of the image's line.

        That is its SHA-256, or else the longest end of its path that is a key, with or without the extension.
        """
        suffixes = [Path(*image.parts[first:]) for first in range(len(image.parts))]
        sha256 = file_digest(image)
        keys = [sha256, *(str(form) for suffix in suffixes for form in (suffix, suffix.with_suffix("")))]
        if (key := next((key for key in keys if key in self._lines), None)) is None:
            raise StepgraphError(f"{self.path}: no line has the name of {image}, or its SHA-256, as its key")
        if file_digest(other := self._claimed.setdefault(key, image)) != sha256:
            raise StepgraphError(
                f"{self.path}: the key {key!r} fits both {other} and {image}; add their folders"
            )
        return key

    def regions(self, image: Path, with_features: bool) -> tuple[dict[str, np.ndarray], list[str]]:
        """Return the image's regions, best first, and their classes.

        The regions have `boxes` in fractions, `scores`, and `features` if those are asked for.
        """
        number, start = self._lines[self._key(image)]
        where = f"{self.path}: line {number}"
        with naming(self.path), self.path.open("rb") as file:
            file.seek(start)
            detections = sorted(_detections(file.readline(), where), key=lambda detection: -detection.conf)
        size = read_image(image).size
        boxes = np.array([detection.rect for detection in detections]) / (size * 2)
        if boxes.min() < -0.01 or boxes.max() > 1.01:
            raise StepgraphError(
                f"{where}: a box lies outside {image}, which is {size[0]}x{size[1]}; "
                "was it made for another copy?"
            )
        arrays = {
            "boxes": boxes,
            "scores": np.array([detection.conf for detection in detections], np.float32),
        }
        if with_features:
            arrays["features"] = np.array([_feature(detection, where) for detection in detections])
        return arrays, [detection.name for detection in detections]


_CONTENT = TypeAdapter[Line | list[Detection]](Line | list[Detection])


def _detections(content: bytes, where: str) -> list[Detection]:
    try:
        parsed = _CONTENT.validate_json(content)
    except ValidationError:
        raise StepgraphError(
            f"{where}: cut short, or not VinVL's JSON, whose `objects` each have `rect`, `class` and `conf`"
        ) from None
    if not (detections := parsed.objects if isinstance(parsed, Line) else parsed):
        raise StepgraphError(f"{where}: has no objects")
    return detections


def _feature(detection: Detection, where: str) -> np.ndarray:
    try:
        vector = np.frombuffer(base64.b64decode(detection.feature or ""), "<f4").reshape(FEATURE_SIZE)
        return np.asarray_chkfinite(vector)
    except ValueError:
        raise StepgraphError(
            f"{where}: an object has no `feature` of {FEATURE_SIZE} numbers; write the file with "
            "TEST.OUTPUT_FEATURE, or choose another encoder"
        ) from None
