"""MM-ReS's neural detectors that see two steps and nothing else: T2, I2 and M2 (section 5.2)."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import combinations
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from stepgraph.features.table import Features
from stepgraph.procedure import Procedure, Step
from stepgraph.workflow.inputs import mean_images, pretrained_mmbt, segments
from stepgraph.workflow.mmbt import Segment
from stepgraph.workflow.network import ImagePairNetwork, MmbtPairNetwork
from stepgraph.workflow.neural import NeuralModel
from stepgraph.workflow.sampling import sample_pairs
from stepgraph.workflow.settings import BertPairwiseSettings, PairwiseSettings

S = TypeVar("S", bound=PairwiseSettings)
Batch = tuple[list[tuple[Any, Any]], Tensor]
BATCH = 16


class Pairwise(NeuralModel[S]):
    @abstractmethod
    def _inputs(self, steps: Sequence[Step], features: Features) -> Sequence[Any]:
        """What the network takes of each step."""

    def _examples(self, procedures: Sequence[Procedure], features: Features) -> list[Batch]:
        steps = [self._inputs(procedure.steps, features) for procedure in procedures]
        pairs = sample_pairs(procedures, self.settings.pairs, self.settings.seed)
        return [
            (
                [(steps[pair.document][pair.i], steps[pair.document][pair.j]) for pair in batch],
                torch.tensor([float(pair.sequential) for pair in batch]),
            )
            for batch in (pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH))
        ]

    def _loss(self, example: Batch) -> Tensor:
        pairs, sequential = example
        return F.binary_cross_entropy_with_logits(self.network(pairs), sequential)

    def _share(self, example: Batch, part: slice) -> Tensor:
        pairs, sequential = example
        if not pairs[part]:
            return torch.zeros(())
        return self._loss((pairs[part], sequential[part])) * len(pairs[part]) / len(pairs)

    def logits(self, procedure: Procedure, features: Features) -> Tensor:
        steps = self._inputs(procedure.steps, features)
        pairs, logits = list(combinations(range(len(steps)), 2)), torch.zeros(len(steps), len(steps))
        for start in range(0, len(pairs), BATCH):
            batch = pairs[start : start + BATCH]
            logits[torch.tensor(batch).unbind(1)] = self.network([(steps[i], steps[j]) for i, j in batch])
        return logits


class I2(Pairwise[PairwiseSettings]):
    name = "i2"

    def __init__(self, settings: PairwiseSettings) -> None:
        super().__init__(settings)
        self.network = ImagePairNetwork(settings.size, settings.dropout)

    def _inputs(self, steps: Sequence[Step], features: Features) -> list[Tensor]:
        return list(mean_images(steps, features))


class M2(Pairwise[BertPairwiseSettings]):
    name = "m2"
    reads_images: ClassVar[bool] = True

    def __init__(self, settings: BertPairwiseSettings) -> None:
        super().__init__(settings)
        self.network = MmbtPairNetwork(pretrained_mmbt(settings), settings.size, settings.dropout)

    def _inputs(self, steps: Sequence[Step], features: Features) -> list[Segment]:
        return segments(steps, features, self.settings.encoder, self.reads_images)


class T2(M2):
    name, reads_images = "t2", False
