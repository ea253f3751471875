"""What the paper's neural methods share: a network and its settings, how they are trained, and how stored."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from stepgraph.features.table import Features
from stepgraph.graph import Edge
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, two_rates, weights_of
from stepgraph.learning.updates import Share
from stepgraph.procedure import Procedure
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import WorkflowModel, decode
from stepgraph.workflow.settings import SETTINGS, BertSettings, NeuralSettings

S = TypeVar("S", bound=NeuralSettings)


class NeuralModel(WorkflowModel, Generic[S]):
    name: ClassVar[str]
    network: nn.Module
    _share: Share | None = None  # of a method whose examples are batches

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @abstractmethod
    def logits(self, procedure: Procedure, features: Features) -> Tensor:
        """Cell (i, j), for i < j, says that step j needs step i."""

    @abstractmethod
    def _examples(self, procedures: Sequence[Procedure], features: Features) -> Sequence[Any]:
        """One for each update."""

    @abstractmethod
    def _loss(self, example: Any) -> Tensor: ...

    @classmethod
    def _untrained(cls, settings: S, data: TrainingData) -> Self:
        return cls(settings)

    @classmethod
    def _shaped_like(cls, settings: Any, saved: SavedModel) -> Self:
        return cls(settings)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: S) -> tuple[Self, Curve]:
        torch.manual_seed(settings.seed)
        model = cls._untrained(settings, data)
        bert_rate = settings.encoder_learning_rate if isinstance(settings, BertSettings) else 0
        return model, fit(
            model.network,
            two_rates(model.network, "mmbt.bert.", bert_rate, settings.learning_rate),
            model._examples(data.train, features),
            model._loss,
            lambda: model.validation_f1(data, features),
            settings.epochs,
            settings.seed,
            share=model._share,
        )

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        model = cls._shaped_like(SETTINGS[cls.name](**saved.config["settings"]), saved)
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        return SavedModel(self.name, {"settings": self.settings.model_dump()}, weights_of(self.network))

    @torch.inference_mode()
    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return decode(self.logits(procedure, features).sigmoid().numpy(), self.settings)
