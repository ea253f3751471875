"""Stand-off labels: they hold no text, and find their steps by document id and hashes."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from stepgraph.procedure import Box, Procedure, Split, Step
from stepgraph.storage.files import digest, file_digest, write_text
from stepgraph.storage.jsonl import read_objects
from stepgraph.validation import validate

HASH_LENGTH = 16


class EntityLabel(BaseModel):
    start: int
    end: int
    boxes: list[Box] | None = None
    image_hash: str | None = None  # of the image that `boxes` describes


class StepLabel(BaseModel):
    text_hash: str
    occurrence: int = 0  # texts repeat
    images: list[str] | None = None  # the hashes of the images that show the step
    is_step: bool | None = None
    after: list[int] | None = None  # positions among the document's labels
    entities: list[EntityLabel] | None = None


class Labels(BaseModel):
    format_version: Literal[1] = 1
    id: str
    split: Split | None = None
    labelled_by: Literal["human", "model"] | None = None
    steps: list[StepLabel]


class Joined(NamedTuple):
    procedure: Procedure
    stale: list[int]  # positions of the labels whose step or image has changed


def _keys(steps: list[Step]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    keys = []
    for step in steps:
        keys.append((digest(step.text)[:HASH_LENGTH], seen[step.text]))
        seen[step.text] += 1
    return keys


def _places(procedure: Procedure, labels: Labels) -> list[int | None]:
    """The position of each label's step."""
    index = {key: position for position, key in enumerate(_keys(procedure.steps))}
    return [index.get((label.text_hash, label.occurrence)) for label in labels.steps]


def _hashes(images: Iterable[str]) -> list[str]:
    return [file_digest(image)[:HASH_LENGTH] for image in images]


def labelled_images(procedure: Procedure, labels: Labels, candidates: list[str]) -> dict[int, list[str]]:
    """For each step whose images are labelled and are all among the candidates, those images."""
    by_hash = dict(zip(_hashes(candidates), candidates, strict=True))
    return {
        place: [by_hash[own] for own in label.images]
        for label, place in zip(labels.steps, _places(procedure, labels), strict=True)
        if place is not None and label.images is not None and by_hash.keys() >= set(label.images)
    }


def detach(procedure: Procedure) -> Labels:
    steps = []
    for step, (text_hash, occurrence) in zip(procedure.steps, _keys(procedure.steps), strict=True):
        label = StepLabel(text_hash=text_hash, occurrence=occurrence, is_step=step.is_step, after=step.after)
        label.images = (hashes := _hashes(step.images)) or None  # a bare step may yet get keyframes
        if step.entities is not None:
            label.entities = []
            for e in step.entities:
                image_hash = hashes[e.image or 0] if hashes and e.boxes is not None else None
                label.entities.append(
                    EntityLabel(start=e.start, end=e.end, boxes=e.boxes, image_hash=image_hash)
                )
        steps.append(label)
    return Labels(id=procedure.id, split=procedure.split, labelled_by=procedure.labelled_by, steps=steps)


def attach(procedure: Procedure, labels: Labels) -> Joined:
    """Put labels on their steps. One that no longer fits is reported, and never moved to another step."""
    places = _places(procedure, labels)
    steps = [step.model_dump() for step in procedure.steps]
    stale = set()
    for number, (label, place) in enumerate(zip(labels.steps, places, strict=True)):
        if place is None:
            stale.add(number)
            continue
        step, hashes = steps[place], _hashes(procedure.steps[place].images)
        if not set(label.images or []) <= set(hashes):
            stale.add(number)
        step["is_step"] = label.is_step
        if label.after is not None:
            after = [earlier for i in label.after if (earlier := places[i]) is not None and earlier < place]
            if len(after) == len(label.after):
                step["after"] = after
            else:
                stale.add(number)
        step["entities"] = None if label.entities is None else []
        for entity in label.entities or []:
            fields = entity.model_dump(exclude={"image_hash"})
            if entity.image_hash in hashes:
                fields["image"] = hashes.index(entity.image_hash) or None
            elif entity.image_hash or hashes:
                fields["boxes"] = None
                if entity.image_hash:
                    stale.add(number)
            step["entities"].append(fields)
    document = procedure.model_dump() | {
        "split": labels.split,
        "labelled_by": labels.labelled_by,
        "steps": steps,
    }
    return Joined(validate(Procedure, document, f"labels of {procedure.id}"), sorted(stale))


def write_labels(labels: Iterable[Labels], path: Path) -> None:
    write_text(path, "".join(item.model_dump_json(exclude_none=True) + "\n" for item in labels))


def read_labels(path: Path) -> dict[str, Labels]:
    labels = (validate(Labels, value, where) for where, value in read_objects(path))
    return {item.id: item for item in labels}
