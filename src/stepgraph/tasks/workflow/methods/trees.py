"""Boosted trees over hand-crafted features of step pairs."""

import numpy as np
from pydantic import Field

from stepgraph.core.errors import StepgraphError
from stepgraph.core.graph import Edge
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.model import DecodedSettings, WorkflowModel, decode, targets
from stepgraph.tasks.workflow.pairs import pair_features
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.forest import Forest
from stepgraph.training.model import State

CURVE_POINTS = 8


def _matrix(procedure: Procedure, names: list[str]) -> np.ndarray:
    # Columns go by name, so a stored model still works when features are added.
    columns = pair_features(procedure.steps)
    return np.stack([columns[name] for name in names], 1, dtype=np.float32)


def _examples(procedure: Procedure, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    edges, labelled = targets(procedure)
    return _matrix(procedure, names)[labelled[np.triu_indices(len(labelled), 1)]], edges[labelled]


class TreeSettings(DecodedSettings):
    trees: int = Field(ge=1)
    depth: int = Field(ge=1)
    learning_rate: float = Field(gt=0)


class TreeState(State):
    features: list[str] = []  # the name of each column that the trees split on


class Trees(WorkflowModel):
    settings_class, state_class = TreeSettings, TreeState
    settings: TreeSettings
    state: TreeState

    def fit(self, data: TrainingData, features: Features) -> Curve:
        from sklearn.ensemble import GradientBoostingClassifier  # Only training needs this slow import.

        settings = self.settings
        self.state.features = names = list(pair_features(data.train[0].steps))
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
        forest, curve = Forest.from_booster(booster), Curve()
        for size in sorted({max(1, settings.trees * (k + 1) // CURVE_POINTS) for k in range(CURVE_POINTS)}):
            self.weights = forest.first(size)._asdict()  # The last size is the whole forest.
            curve.append((size, self.validation_f1(data, features)))
        return curve

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        steps = len(procedure.steps)
        probabilities = np.zeros((steps, steps))
        pairs = _matrix(procedure, self.state.features)
        probabilities[np.triu_indices(steps, 1)] = Forest(**self.weights).probabilities(pairs)
        return decode(probabilities, self.settings)


METHOD = Trees
