"""Taggers that fuse a step's words with its photo's regions before a CRF."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stepgraph.encoders.describer import region_size
from stepgraph.encoders.table import Features
from stepgraph.tasks.grounding.gmner.tagger import Tagger
from stepgraph.tasks.grounding.seq_gmper.inputs import RegionState, StepInput
from stepgraph.tasks.grounding.seq_gmper.network import WINDOWS_PER_BATCH
from stepgraph.training.data import TrainingData


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Return a batch and the mask of its real places. Zeros cannot mark padding, as features are signed."""
    masks = [torch.ones(len(row), dtype=torch.bool, device=row.device) for row in rows]
    return pad_sequence(list(rows), batch_first=True), pad_sequence(masks, batch_first=True)


class Windows(NamedTuple):
    """A batch of windows of text, each with its step's regions."""

    pieces: Tensor
    mask: Tensor
    regions: Tensor
    region_mask: Tensor


class FusedTagger(Tagger):
    """Its network gives emissions for each piece of some `Windows`, and has a `crf`."""

    state_class = RegionState

    @classmethod
    def untrained(cls, data: TrainingData, features: Features, settings: Any) -> Self:
        return cls(settings, RegionState(region_size=region_size(features)))

    def tagging_loss(self, steps: list[StepInput], tags: list[Tensor]) -> Tensor:
        return torch.mean(self.network.crf.loss(self.emissions(steps), tags))

    def tags(self, steps: list[StepInput]) -> list[list[int]]:
        return [self.network.crf.decode(scores) for scores in self.emissions(steps)]

    def emissions(self, steps: list[StepInput]) -> list[Tensor]:
        """Return the network's output at each word's first piece, for each step."""
        outputs = self._outputs([(w, self._regions(item)) for item in steps for w in item.text.windows])
        return [
            torch.cat([next(outputs) for _ in item.text.windows])[item.text.word_starts] for item in steps
        ]

    def _regions(self, item: StepInput) -> Tensor:
        if item.image:
            return item.image.features
        return torch.zeros(1, self.state.region_size, device=item.text.word_starts.device)

    def _outputs(self, windows: list[tuple[Tensor, Tensor]]) -> Iterator[Tensor]:
        for first in range(0, len(windows), WINDOWS_PER_BATCH):
            pieces, regions = zip(*windows[first : first + WINDOWS_PER_BATCH], strict=True)
            outputs = self.network(Windows(*padded(pieces), *padded(regions)))
            yield from (row[: len(window)] for row, window in zip(outputs, pieces, strict=True))
