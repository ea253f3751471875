"""Boosted trees over hand-crafted features of step pairs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stepgraph.errors import StepgraphError
from stepgraph.features.table import Features
from stepgraph.graph import Edge
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.forest import Forest
from stepgraph.procedure import Procedure
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import WorkflowModel, decode, targets
from stepgraph.workflow.pairs import pair_features
from stepgraph.workflow.settings import TreeSettings

CURVE_POINTS = 8


def _matrix(procedure: Procedure, names: list[str]) -> np.ndarray:
    # Columns go by name, so a stored model still works when features are added.
    columns = pair_features(procedure.steps)
    return np.stack([columns[name] for name in names], 1, dtype=np.float32)


def _examples(procedure: Procedure, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    edges, known = targets(procedure)
    return _matrix(procedure, names)[known[np.triu_indices(len(known), 1)]], edges[known]


@dataclass
class Trees(WorkflowModel):
    settings: TreeSettings
    names: list[str]
    forest: Forest

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: TreeSettings) -> tuple[Self, Curve]:
        from sklearn.ensemble import GradientBoostingClassifier  # slow to import, and not needed to predict

        names = list(pair_features(data.train[0].steps))
        rows, edges = map(np.concatenate, zip(*(_examples(p, names) for p in data.train), strict=True))
        if edges.all() or not edges.any():
            raise StepgraphError("the training split needs pairs of steps with an edge, and pairs without")
        booster = GradientBoostingClassifier(
            n_estimators=settings.trees,
            max_depth=settings.depth,
            learning_rate=settings.learning_rate,
            random_state=settings.seed,
            # With a few hundred documents, each tree must see only a part of the rows and columns.
            subsample=0.7,
            max_features=0.15,
            min_samples_leaf=10,
        ).fit(rows, edges)
        model = cls(settings, names, Forest.from_booster(booster))
        sizes = sorted({max(1, settings.trees * (k + 1) // CURVE_POINTS) for k in range(CURVE_POINTS)})
        return model, [
            (n, replace(model, forest=model.forest.first(n)).validation_f1(data, features)) for n in sizes
        ]

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        return cls(
            TreeSettings(**saved.config["settings"]), saved.config["features"], Forest(**saved.weights)
        )

    def save(self) -> SavedModel:
        config = {"settings": self.settings.model_dump(), "features": self.names}
        return SavedModel("trees", config, self.forest._asdict())

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        steps = len(procedure.steps)
        probabilities = np.zeros((steps, steps))
        probabilities[np.triu_indices(steps, 1)] = self.forest.probabilities(_matrix(procedure, self.names))
        return decode(probabilities, self.settings)
