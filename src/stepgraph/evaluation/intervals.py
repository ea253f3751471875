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

# From sums over documents to a figure in per cent. It keeps any leading axes, and gives NaN for 0/0.
Statistic = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def _standard_error(values: np.ndarray, statistic: Statistic) -> float:
    size, generator, resampled = len(values), np.random.default_rng(0), []
    rows = values.reshape(size, -1).astype(float)
    rows = rows[np.lexsort(rows.T)]  # The order of the documents must not change the result.
    for _ in range(RESAMPLES // BATCH):
        drawn = generator.integers(size, size=(BATCH, size)) + size * np.arange(BATCH)[:, None]
        times = np.bincount(drawn.ravel(), minlength=BATCH * size).reshape(BATCH, size)
        resampled.append(statistic((times @ rows).reshape(BATCH, *values.shape[1:])))
    return float(np.nanstd(resampled))


def _multiplier(documents: int) -> float:
    """Student's t, enlarged because a bootstrap's variance divides by n and not by n - 1."""
    from scipy.special import stdtrit  # It is slow to import, and not needed to predict.

    return float(stdtrit(documents - 1, 0.975)) * math.sqrt(documents / (documents - 1))


def score_interval(values: np.ndarray, statistic: Statistic, answers: float) -> Estimate:
    """Of a score from 0 to 100. `values` has a row for each document, and they hold so many `answers`.

    It is Wilson's interval, for as many independent answers as would give the bootstrap's error. So it leans
    away from 0 and 100, and keeps a width when every document has the same score.
    """
    value = float(statistic(values.sum(0)))
    if len(values) < FEWEST_DOCUMENTS:
        return Estimate(value, 0.0, 100.0)
    share, error = value / 100, _standard_error(values, statistic) / 100
    variance = share * (1 - share)
    independent = variance / error**2 if 0 < variance < answers * error**2 else answers
    pull = _multiplier(len(values)) ** 2 / independent
    centre, reach = share + pull / 2, math.sqrt(pull * variance + pull**2 / 4)
    low, high = (100 * (centre + sign * reach) / (1 + pull) for sign in (-1, 1))
    return Estimate(value, max(0.0, low), min(100.0, high))


def difference_interval(values: np.ndarray, statistic: Statistic, answers: float) -> Estimate:
    """The same for a difference. Its error is at least what one answer is worth."""
    value = float(statistic(values.sum(0)))
    if len(values) < FEWEST_DOCUMENTS:
        return Estimate(value, -100.0, 100.0)
    reach = _multiplier(len(values)) * max(_standard_error(values, statistic), 100 / answers)
    return Estimate(value, max(-100.0, value - reach), min(100.0, value + reach))
