"""The submissions that every tool's reader returns, and their merging into procedures."""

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

# A box drawn up to the edge may pass it by a pixel, so this share of an image's side is tolerated.
SLACK = 0.005
_BLANK = re.compile(r"[\s\u200b\u2060\ufeff]")


class Submission(NamedTuple):
    document: Procedure  # as the labeller saw it, with no labels but the predictions that nobody checked
    labels: Labels
    hashes: dict[str, str]  # of each image on offer, whose file may since have gone


class Task(NamedTuple):
    """A Label Studio task that was read with all of its annotations."""

    id: str  # the document's id
    source: Source  # with no user
    created: datetime
    layers: list[Layer]  # those that it asks for
    users: set[int]  # those who have labels in it


def box_inside(x1: float, y1: float, x2: float, y2: float) -> Box | None:
    """Return the box clipped to its image, or None if it is empty or outside the image."""
    if not all(-SLACK <= value <= 1 + SLACK for value in (x1, y1, x2, y2)):
        return None
    x1, y1, x2, y2 = (round(min(max(value, 0), 1), 6) for value in (x1, y1, x2, y2))
    return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None


def on_one_line(text: str) -> str:
    """Replace line breaks with spaces. The length stays the same, so offsets remain valid."""
    return text.replace("\r", " ").replace("\n", " ")


def trimmed(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Return a span without the blanks at its ends, which dragging often takes in. None means all blank."""
    visible = [start + n for n, character in enumerate(text[start:end]) if not _BLANK.match(character)]
    return (visible[0], visible[-1] + 1) if visible else None


def is_same_text(quoted: str, covered: str) -> bool:
    """Return whether a tool's quotation of a span is the text that it covers.

    Browsers and editors squeeze, trim and replace blanks, so those are not compared.
    """
    return _BLANK.sub("", quoted) == _BLANK.sub("", covered)


def from_utf16(text: str, offset: int) -> int:
    """Convert an offset in UTF-16 units, as browsers count, to one in characters."""
    return offset - bisect_left(_wide_characters(text), offset)


@lru_cache(maxsize=8)
def _wide_characters(text: str) -> list[int]:
    """Return the UTF-16 offset of each character that takes two units."""
    return [match.start() + n for n, match in enumerate(re.finditer("[\U00010000-\U0010ffff]", text))]


def agreed_procedures(submissions: Iterable[Submission], report: OnError) -> Iterator[Procedure]:
    """Yield one procedure for each document, with the labels that its labellers voted for."""
    by_id: dict[str, list[Submission]] = {}
    for submission in submissions:
        by_id.setdefault(submission.document.id, []).append(submission)
    for group in by_id.values():
        labels = vote([submission.labels for submission in group]).labels
        hashes = {image: value for submission in group for image, value in submission.hashes.items()}
        document = realign(group[-1].document, labels, list(hashes), hashes.__getitem__)
        try:
            document, stale = attach(document, labels, hashes.__getitem__)
        except StepgraphError as error:
            report(error)
            continue
        for j in stale:
            cause = "its text has changed, or a box is on a photo that is not this step's"
            report(StepgraphError(f"{document.id}, steps[{j}]: some labels do not fit: {cause}"))
        yield document
