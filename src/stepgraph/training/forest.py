"""Boosted trees as plain arrays. scikit-learn's pickles do not open across its versions, and these do."""

from typing import Any, NamedTuple, Self

import numpy as np


class Forest(NamedTuple):
    """The nodes of all the trees, concatenated. A leaf's children are the leaf itself."""

    prior: np.ndarray
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray

    @classmethod
    def from_booster(cls, booster: Any) -> Self:
        """Convert a fitted two-class `GradientBoostingClassifier`."""
        trees = [estimator.tree_ for estimator in booster.estimators_[:, 0]]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name).ravel() for tree in trees])

        def children(name: str) -> np.ndarray:
            local = joined(name)
            return np.where(local < 0, np.arange(len(local)), local + np.repeat(roots, sizes))

        return cls(
            prior=np.diff(np.log(booster.init_.class_prior_)),
            roots=roots,
            feature=joined("feature").clip(min=0),
            threshold=joined("threshold"),
            left=children("children_left"),
            right=children("children_right"),
            value=joined("value") * booster.learning_rate,
        )

    def first(self, trees: int) -> Self:
        return self._replace(roots=self.roots[:trees])

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, len(rows) // 1000 + 1)  # Blocks bound the memory in use.
        return np.asarray(1 / (1 + np.exp(-np.concatenate([self._logits(block) for block in blocks]))))

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, (len(rows), 1))
        while (self.left[nodes] != nodes).any():
            goes_left = np.take_along_axis(rows, self.feature[nodes], 1) <= self.threshold[nodes]
            nodes = np.where(goes_left, self.left[nodes], self.right[nodes])
        return np.asarray(self.prior + self.value[nodes].sum(1))
