"""Models whose weights are those of a torch network."""

from abc import abstractmethod
from typing import Any, Self

import torch
from pydantic import Field
from torch import nn

from stepgraph.core.validation import Settings
from stepgraph.encoders.table import Features
from stepgraph.storage.models import SavedModel
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.loop import load_weights, weights_of
from stepgraph.training.model import Model, Weights


class NeuralSettings(Settings):
    seed: int = Field(ge=0, lt=2**32)
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    dropout: float = Field(ge=0, lt=1)


class NeuralModel(Model):
    """A model backed by a torch network. A subclass builds the network, and trains it in `fit`."""

    def __init__(self, settings: Any, state: Any, weights: Weights | None = None) -> None:
        super().__init__(settings, state, weights)
        self.network: Any = self.build().eval()

    @abstractmethod
    def build(self) -> nn.Module:
        """Make the network, with random weights, from the settings and the state."""

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: Any) -> tuple[Self, Curve]:
        torch.manual_seed(settings.seed)
        return super().train(data, features, settings)

    def save(self) -> SavedModel:
        return super().save()._replace(weights=weights_of(self.network))

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        model = super().load(saved)
        load_weights(model.network, saved.weights)
        model.weights = {}  # The network holds them now.
        return model
