"""A record of a document's export, which lets an import tell edited labels from untouched ones.

It holds offsets and hashes, and none of the document's text.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from stepgraph.core.files import digest
from stepgraph.core.procedure import Origin, Procedure
from stepgraph.core.validation import validate
from stepgraph.labels.standoff import HASH_LENGTH
from stepgraph.storage.models import read_stamped, write_stamped

Place = tuple[int, int, int]  # a span's step, start and end


class Photo(BaseModel):
    original: str  # the hash of the image, by which labels find it
    written: str  # the hash of its copy, which has no metadata
    boxes: str | None = None  # `boxes_hash` of its XML file, if it has one


class Record(BaseModel):
    id: str
    labeller: str | None = None
    origins: dict[Literal["entities", "boxes"], Origin | None]
    spans: dict[str, Place]  # by BRAT's id
    unlabelled: list[int] = []  # the steps that had no labels for entities
    photos: dict[str, Photo] = {}  # by what follows NAME in its file's name: "3", or "3.2"


def record_of(procedure: Procedure) -> Record:
    places = [(j, e.start, e.end) for j, step in enumerate(procedure.steps) for e in step.entities or []]
    origins = procedure.origins
    return Record(
        id=procedure.id,
        labeller=procedure.labeller,
        origins={
            "entities": (origins and origins.entities) or procedure.labelled_by,
            "boxes": (origins and origins.boxes) or procedure.labelled_by,
        },
        spans={f"T{number}": place for number, place in enumerate(places, 1)},
        unlabelled=[j for j, step in enumerate(procedure.steps) if step.entities is None],
    )


def boxes_hash(objects: Iterable[tuple[str, Sequence[float]]]) -> str:
    """Return a hash of the boxes' names and corners.

    It is unchanged when LabelImg saves the boxes again, which moves a corner at 0 to 1.
    """
    listed = sorted((name, [float(max(value, 1)) for value in corners]) for name, corners in objects)
    return digest(repr(listed))[:HASH_LENGTH]


def write_record(record: Record, path: Path) -> None:
    write_stamped(record.model_dump(exclude_none=True), path)


def read_record(path: Path) -> Record:
    return validate(Record, read_stamped(path), str(path))
