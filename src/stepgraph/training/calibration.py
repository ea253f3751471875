"""Platt scaling: from a model's own score to the chance that it is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

FEWEST = 10  # right answers, and wrong ones, that a fit needs


def _logit(scores: Sequence[float] | float) -> np.ndarray:
    scores_ = np.clip(scores, 1e-4, 1 - 1e-4)
    return np.asarray(np.log(scores_ / (1 - scores_)))


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(cls, scores: Sequence[float], right: Sequence[bool]) -> Self:
        """With too few examples, scores stay as they are."""
        if min(sum(right), len(right) - sum(right)) < FEWEST:
            return cls()
        from sklearn.linear_model import LogisticRegression  # slow to import, and not needed to predict

        line = LogisticRegression().fit(_logit(scores)[:, None], right)
        return cls(float(line.coef_[0, 0]), float(line.intercept_[0]))

    def __call__(self, score: float) -> float:
        return float(1 / (1 + np.exp(-self.slope * _logit(score) - self.offset)))
