"""A BiLSTM-CRF over the frozen encoders' words."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from stepgraph.compute.sequences import Lstm
from stepgraph.core.procedure import Entity
from stepgraph.tasks.grounding.crf import TAGS, Crf, to_spans
from stepgraph.tasks.grounding.methods.ranker.reading import Line
from stepgraph.tasks.grounding.words import step_tags, unboxed_entity

BATCH = 32


class Tagger(nn.Module):
    def __init__(self, state_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.Sequential(nn.Linear(state_size, 2 * size), nn.GELU(), nn.Dropout(dropout))
        self.lstm = Lstm(2 * size, size, batch_first=True, bidirectional=True)
        self.emissions = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * size, TAGS))
        self.crf = Crf()

    def forward(self, lines: Sequence[Line]) -> list[Tensor]:
        """Return the tag scores of lines that all have the same length."""
        states = torch.stack([line.states for line in lines]).float()
        return list(self.emissions(self.lstm(self.words(states))[0]))

    def loss(self, lines: Sequence[Line], part: slice = slice(None)) -> Tensor:
        if not (lines := lines[part]):
            return torch.zeros(())
        tags = [step_tags(line.step, line.words) for line in lines]
        return self.crf.loss(self(lines), tags).sum() / BATCH

    def entities(self, line: Line) -> list[Entity]:
        spans = to_spans(self.crf.decode(self([line])[0]))
        return [unboxed_entity(line.step.text, line.words, span) for span in spans]


def batches(lines: Iterable[Line], rng: random.Random) -> list[list[Line]]:
    """Split the lines into batches of equal-length lines, so that none needs padding."""
    by_length = defaultdict(list)
    for line in sorted(lines, key=lambda _: rng.random()):
        by_length[len(line.words)].append(line)
    return [
        bucket[first : first + BATCH]
        for bucket in by_length.values()
        for first in range(0, len(bucket), BATCH)
    ]
