"""SeqGMPER, changed to learn from a few hundred boxes. docs/models.md lists the changes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from stepgraph.core.procedure import Entity
from stepgraph.encoders.back_ends.owlvit.back_end import name_vectors
from stepgraph.tasks.grounding.boxes import separate_regions
from stepgraph.tasks.grounding.seq_gmper.model import SequenceModel
from stepgraph.tasks.grounding.seq_gmper.network import SeqGmperNetwork, SequenceNetwork


class SeqGmper(SequenceModel):
    needs_encoder = "owlvit"  # for its logit of an entity's name

    def _network(self, encoder: nn.Module | None, word_size: int, shape: dict[str, Any]) -> SequenceNetwork:
        return SeqGmperNetwork(encoder, word_size, self.state.region_size, **shape)

    def _names(self, entities: list[Entity]) -> Tensor:
        return torch.from_numpy(name_vectors([entity.text for entity in entities]))

    def _choose(self, boxes: np.ndarray, probabilities: np.ndarray) -> list[int]:
        return separate_regions(boxes, probabilities)


METHOD = SeqGmper
