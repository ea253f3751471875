"""Models whose weights are those of a torch network."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from stepgraph.core.procedure import Procedure
from stepgraph.core.validation import Settings
from stepgraph.encoders.table import Features
from stepgraph.storage.models import SavedModel
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.loop import fit, load_weights, two_rates, weights_of
from stepgraph.training.model import Model, Weights
from stepgraph.training.updates import Share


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


class EndToEndModel(NeuralModel):
    """One network that learns from one loss. The epoch with the best validation score is kept."""

    encoder_prefix: ClassVar[str] = "encoder."  # of the parameters that learn at `encoder_learning_rate`
    partial_loss: Share | None = None  # lets a batch be taken in parts when a GPU runs out of memory

    @abstractmethod
    def examples(self, procedures: Sequence[Procedure], features: Features) -> Sequence[Any]:
        """Return what `loss` is given, with one item for each update."""

    @abstractmethod
    def loss(self, example: Any) -> Tensor: ...

    def fit(self, data: TrainingData, features: Features) -> Curve:
        rates = getattr(self.settings, "encoder_learning_rate", 0), self.settings.learning_rate
        return fit(
            self.network,
            two_rates(self.network, self.encoder_prefix, *rates),
            self.examples(data.train, features),
            self.loss,
            lambda: self.validation_f1(data, features),
            self.settings.epochs,
            self.settings.seed,
            share=self.partial_loss,
        )
