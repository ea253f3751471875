"""The 95% interval of a score, or of a difference between scores, from one bootstrap over documents.

The bootstrap gives the standard error, and Student's t gives the width. Percentiles of the resamples, and
SciPy's BCa too, are far too narrow on the few documents that we have: `benchmarks/intervals.py` shows it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

RESAMPLES, BATCH = 2000, 100
FEWEST_DOCUMENTS = 3  # One or two often agree by chance, so their interval is the whole range.

# A statistic maps sums over documents to a percentage. It keeps any leading axes, and gives NaN for 0/0.
Statistic = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def _standard_error(values: np.ndarray, statistic: Statistic) -> float:
    size, rng, resampled = len(values), np.random.default_rng(0), []
    rows = values.reshape(size, -1).astype(float)
    rows = rows[np.lexsort(rows.T)]  # The order of the documents must not change the result.
    for _ in range(RESAMPLES // BATCH):
        indices = rng.integers(size, size=(BATCH, size)) + size * np.arange(BATCH)[:, None]
        multiplicities = np.bincount(indices.ravel(), minlength=BATCH * size).reshape(BATCH, size)
        resampled.append(statistic((multiplicities @ rows).reshape(BATCH, *values.shape[1:])))
    return float(np.nanstd(resampled))


def _multiplier(documents: int) -> float:
    """Return Student's t, enlarged because a bootstrap's variance divides by n and not by n - 1."""
    from scipy.special import stdtrit  # It is slow to import, and not needed to predict.

    return float(stdtrit(documents - 1, 0.975)) * math.sqrt(documents / (documents - 1))


def score_interval(values: np.ndarray, statistic: Statistic, answers: float) -> Estimate:
    """Estimate a score from 0 to 100. `values` has a row per document, which hold `answers` in all.

    It is Wilson's interval, for as many independent answers as would give the bootstrap's error. So it leans
    away from 0 and 100, and keeps a width when every document has the same score.
    """
    value = float(statistic(values.sum(0)))
    if len(values) < FEWEST_DOCUMENTS:
        return Estimate(value, 0.0, 100.0)
    proportion, error = value / 100, _standard_error(values, statistic) / 100
    variance = proportion * (1 - proportion)
    effective_size = variance / error**2 if 0 < variance < answers * error**2 else answers
    shrinkage = _multiplier(len(values)) ** 2 / effective_size
    centre, half_width = proportion + shrinkage / 2, math.sqrt(shrinkage * variance + shrinkage**2 / 4)
    low, high = (100 * (centre + sign * half_width) / (1 + shrinkage) for sign in (-1, 1))
    return Estimate(value, max(0.0, low), min(100.0, high))


def difference_interval(values: np.ndarray, statistic: Statistic, answers: float) -> Estimate:
    """Estimate a difference between scores. Its standard error is at least what one answer is worth."""
    value = float(statistic(values.sum(0)))
    if len(values) < FEWEST_DOCUMENTS:
        return Estimate(value, -100.0, 100.0)
    half_width = _multiplier(len(values)) * max(_standard_error(values, statistic), 100 / answers)
    return Estimate(value, max(-100.0, value - half_width), min(100.0, value + half_width))
