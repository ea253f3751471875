"""What the readers of every tool's files give, and the procedures that it adds up to."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.procedure import Box, Procedure
from stepgraph.labels.standoff import Labels, Layer, Source, attach, realign
from stepgraph.labels.votes import vote

SLACK = 0.005  # of an image's side. A box drawn up to the edge may pass it by a pixel


class Submission(NamedTuple):
    document: Procedure  # as the labeller saw it, with no labels but the predictions that nobody checked
    labels: Labels
    hashes: dict[str, str]  # of each image on offer, whose file may since have gone


class Task(NamedTuple):
    """A task of Label Studio that came with all of its annotations."""

    id: str  # the document's
    source: Source  # with no user
    created: datetime
    layers: list[Layer]  # those that it asks for
    users: set[int]  # those who have labels in it


def box_inside(x1: float, y1: float, x2: float, y2: float) -> Box | None:
    """None for a box that is empty or outside its image."""
    if not all(-SLACK <= own <= 1 + SLACK for own in (x1, y1, x2, y2)):
        return None
    x1, y1, x2, y2 = (round(min(max(own, 0), 1), 6) for own in (x1, y1, x2, y2))
    return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None


def on_one_line(text: str) -> str:
    """Of the same length, so that offsets hold."""
    return text.replace("\r", " ").replace("\n", " ")


def from_utf16(text: str, offset: int) -> int:
    """An offset in UTF-16 units, as browsers count, in characters."""
    return offset - bisect_left(_wide_characters(text), offset)


@lru_cache(maxsize=8)
def _wide_characters(text: str) -> list[int]:
    """Where each character that takes two units starts, in units."""
    return [found.start() + n for n, found in enumerate(re.finditer("[\U00010000-\U0010ffff]", text))]


def agreed_procedures(submissions: Iterable[Submission], report: OnError) -> Iterator[Procedure]:
    """One for each document, with what its labellers voted for."""
    by_id: dict[str, list[Submission]] = {}
    for submission in submissions:
        by_id.setdefault(submission.document.id, []).append(submission)
    for own in by_id.values():
        labels = vote([submission.labels for submission in own]).labels
        hashes = {image: value for submission in own for image, value in submission.hashes.items()}
        document = realign(own[-1].document, labels, list(hashes), hashes.__getitem__)
        try:
            document, stale = attach(document, labels, hashes.__getitem__)
        except StepgraphError as error:
            report(error)
            continue
        for j in stale:
            cause = "its text has changed, or a box is on a photo that is not this step's"
            report(StepgraphError(f"{document.id}, steps[{j}]: some labels do not fit: {cause}"))
        yield document
