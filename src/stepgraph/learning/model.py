"""What every trained model offers, whatever its task."""

from abc import ABC, abstractmethod
from typing import Any, Self

from stepgraph.features.table import Features
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.storage.models import SavedModel


class Model(ABC):
    @classmethod
    @abstractmethod
    def train(cls, data: TrainingData, features: Features, settings: Any) -> tuple[Self, Curve]: ...

    @classmethod
    @abstractmethod
    def load(cls, saved: SavedModel) -> Self: ...

    @abstractmethod
    def save(self) -> SavedModel: ...
