"""What MM-ReS's neural methods share: their settings, and how their logits become a graph."""

from abc import abstractmethod
from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from stepgraph.core.graph import Edge
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.settings import checked_depths
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.model import DecodedSettings, WorkflowModel, decode
from stepgraph.training.end_to_end import EndToEndModel, EndToEndSettings


class NetworkSettings(EndToEndSettings, DecodedSettings):
    size: int = Field(ge=8, multiple_of=8)


class BertSettings(NetworkSettings):
    encoder: Literal["minilm", "bert"]  # both have BERT's two segments
    encoder_layers: int
    encoder_learning_rate: float = Field(ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        checked_depths({self.encoder: self.encoder_layers})
        return self


class MmResModel(EndToEndModel, WorkflowModel):
    encoder_prefix = "mmbt.bert."

    @abstractmethod
    def logits(self, procedure: Procedure, features: Features) -> Tensor:
        """Return a matrix whose cell (i, j), for i < j, says that step j needs step i."""

    @torch.inference_mode()
    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return decode(self.logits(procedure, features).sigmoid().numpy(), self.settings)
