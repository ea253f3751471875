"""The chain: each step needs the one before."""

from typing import Self

from stepgraph.features.table import Features
from stepgraph.graph import Edge, chain
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.procedure import Procedure
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import WorkflowModel
from stepgraph.workflow.settings import ChainSettings


class Chain(WorkflowModel):
    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: ChainSettings) -> tuple[Self, Curve]:
        return cls(), [(0, cls().validation_f1(data, features))]

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        return cls()

    def save(self) -> SavedModel:
        return SavedModel("chain", {}, {})

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return dict.fromkeys(chain(len(procedure.steps)), 1.0)
