"""Steps as the generator reads them, and entities as it writes them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stepgraph.core.geometry import MIN_IOU, iou
from stepgraph.core.procedure import Entity, Step
from stepgraph.core.words import Span, word_spans
from stepgraph.encoders.table import ImageFeatures
from stepgraph.encoders.text.bart import START, STOP, pieces_of
from stepgraph.tasks.grounding.crf import WordSpan
from stepgraph.tasks.grounding.gmner.fusion import padded
from stepgraph.tasks.grounding.gmner.generator_network import END, FIRST_POINTER, TYPE, Batch
from stepgraph.tasks.grounding.seq_gmper.inputs import WINDOW
from stepgraph.tasks.grounding.words import word_span

MAX_OUTPUTS = 1024  # BART has no more positions.


class Line(NamedTuple):
    """As many of a step's words as fit one window."""

    number: int  # of the step
    step: Step
    words: list[Span]
    pieces: list[list[int]]
    image: ImageFeatures | None
    extent: Span  # An entity belongs to the line that holds its first character.

    def spans(self, entities: Iterable[Entity]) -> list[tuple[WordSpan, Entity]]:
        """Return the entities that start here, in order, with their words."""
        own = (entity for entity in entities if self.extent[0] <= entity.start < self.extent[1])
        return sorted(((word_span(self.words, entity), entity) for entity in own), key=lambda pair: pair[0])


def lines_of(number: int, step: Step, image: ImageFeatures | None) -> Iterator[Line]:
    words = word_spans(step.text)
    pieces = [word[:WINDOW] for word in pieces_of([step.text[a:b] for a, b in words])]
    first = length = 0
    for place, word in enumerate(pieces):
        length += len(word)
        is_last = place + 1 == len(words)
        if is_last or length + len(pieces[place + 1]) > WINDOW:
            extent = words[first - 1][1] if first else 0, len(step.text) if is_last else words[place][1]
            yield Line(number, step, words[first : place + 1], pieces[first : place + 1], image, extent)
            first, length = place + 1, 0


def batch_of(lines: Sequence[Line], region_size: int) -> Batch:
    pieces = [
        torch.tensor([START, *(piece for word in line.pieces for piece in word), STOP]) for line in lines
    ]
    starts = [torch.tensor(np.cumsum([1, *map(len, line.pieces[:-1])])) for line in lines]
    regions = [
        torch.tensor(line.image.features).float() if line.image else torch.zeros(1, region_size)
        for line in lines
    ]
    return Batch(*padded(pieces), *padded(starts), *padded(regions))


def written(entities: Iterable[tuple[WordSpan, int | None]]) -> Tensor:
    """Return the outputs for spans, each with its indicator if the model has them."""
    outputs: list[int] = []
    for (first, end), indicator in entities:
        entity = [*range(FIRST_POINTER + first, FIRST_POINTER + end), indicator, TYPE]
        if len(outputs) + len(entity) < MAX_OUTPUTS:
            outputs += [output for output in entity if output is not None]
    return torch.tensor([*outputs, END])


def read_spans(outputs: Iterable[int]) -> list[WordSpan]:
    """Return the spans that outputs name. A run of pointers counts only if its words follow each other."""
    spans, run = set(), list[int]()
    for output in outputs:
        if output >= FIRST_POINTER:
            run.append(output - FIRST_POINTER)
        elif output == TYPE:
            if run and run == list(range(run[0], run[0] + len(run))):
                spans.add((run[0], run[-1] + 1))
            run = []
    return sorted(spans)


def region_target(line: Line, entity: Entity) -> np.ndarray | None:
    """Return the right regions in proportion to their IoU, or None if the entity has no box labels."""
    if not line.image or entity.boxes is None or entity.image:
        return None
    overlaps = iou(line.image.boxes, entity.boxes).max(1, initial=0)
    right = overlaps * (overlaps > MIN_IOU)
    return np.asarray(right / (right.sum() or 1))
