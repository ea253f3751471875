"""SeqGMPER with the paper's own equations."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from stepgraph.core.procedure import Entity
from stepgraph.tasks.grounding.seq_gmper.model import SeqGmperSettings, SequenceModel
from stepgraph.tasks.grounding.seq_gmper.network import PaperNetwork, SequenceNetwork


class PaperSettings(SeqGmperSettings):
    regions: int = Field(ge=1)


class PaperSeqGmper(SequenceModel):
    settings_class = PaperSettings
    settings: PaperSettings

    def _network(self, encoder: nn.Module | None, word_size: int, shape: dict[str, Any]) -> SequenceNetwork:
        return PaperNetwork(encoder, word_size, self.state.region_size, self.settings.regions, **shape)

    def _names(self, entities: list[Entity]) -> Tensor:
        """Return empty vectors. The detector is asked about no name, so any encoder's regions will do."""
        return torch.zeros(len(entities), 0)

    def _choose(self, boxes: np.ndarray, probabilities: np.ndarray) -> list[int]:
        """Return every region over 0.5, which may be none."""
        return [
            int(region) for region in np.argsort(-probabilities, kind="stable") if probabilities[region] > 0.5
        ]


METHOD = PaperSeqGmper
