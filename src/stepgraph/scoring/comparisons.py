"""Means over seeds, and paired differences. Every run holds the same documents, in the same order."""

from collections.abc import Sequence

import numpy as np

from stepgraph.scoring.counts import Rows, Scores, columns, f1, with_interval


def _mean_f1(counts: np.ndarray) -> float:
    """Of (documents, runs, 3)."""
    return float(f1(counts.sum(0)).mean())


def _stacked(runs: Sequence[Rows], measure: str) -> np.ndarray:
    return np.stack([columns(rows, measure) for rows in runs], 1)


def mean_scores(runs: Sequence[Rows], measure: str) -> Scores:
    """The runs' mean F1 with its interval, and the worst and the best run's."""
    if not (counts := _stacked(runs, measure)).any():
        return {}
    name, each = f"{measure}_f1", f1(counts.sum(0))
    return with_interval(name, counts, _mean_f1) | {
        f"{name}_worst": float(each.min()),
        f"{name}_best": float(each.max()),
    }


def difference_scores(runs: Sequence[Rows], others: Sequence[Rows], measure: str) -> Scores:
    """The mean F1 of `runs` less that of `others`, with its interval."""
    if not (counts := _stacked([*runs, *others], measure)).any():
        return {}

    def difference(sample: np.ndarray) -> float:
        return _mean_f1(sample[:, : len(runs)]) - _mean_f1(sample[:, len(runs) :])

    return with_interval(f"{measure}_f1", counts, difference)
