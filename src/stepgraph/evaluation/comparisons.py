"""Means over seeds, and paired differences. Every run holds the same documents, in the same order."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from stepgraph.evaluation.counts import Rows, Scores, answers, columns, counted, f1, has_score, mean_f1
from stepgraph.evaluation.intervals import Estimate, difference_interval

Verdict = Literal["better", "worse", "within noise"]
FEWEST_CHANGED = 6  # documents; five would all move one way by chance once in 16 times


def stacked(runs: Sequence[Rows], measure: str) -> np.ndarray:
    """Return the counts of hits, gold and predicted, as (documents, runs, 3)."""
    return np.stack([columns(rows, measure) for rows in runs], 1)


def mean_scores(runs: Sequence[Rows], measure: str) -> Scores:
    """Return the runs' mean F1 with its interval, and the worst and the best run's."""
    if not has_score(counts := stacked(runs, measure)):
        return {}
    name, per_run = f"{measure}_f1", f1(counts.sum(0))
    return mean_f1(counts).named(name) | {
        f"{name}_worst": float(per_run.min()),
        f"{name}_best": float(per_run.max()),
    }


def gain(counts: np.ndarray, earlier: int = 1) -> Estimate:
    """Return the mean F1 of the later runs in stacked counts, less that of the first `earlier` runs."""

    def difference(totals: np.ndarray) -> np.ndarray:
        per_run = f1(totals)
        return np.asarray(per_run[..., earlier:].mean(-1) - per_run[..., :earlier].mean(-1))

    return difference_interval(counted(counts), difference, answers(counts))


def changed(counts: np.ndarray) -> int:
    """Return the number of documents on which two stacked runs differ."""
    return int((counts[:, 0] != counts[:, 1]).any(1).sum())


def verdict(counts: np.ndarray, estimate: Estimate) -> Verdict:
    """Judge the second of two stacked runs, given its gain over the first."""
    if changed(counts) < FEWEST_CHANGED or estimate.low <= 0 <= estimate.high:
        return "within noise"
    return "better" if estimate.low > 0 else "worse"


def difference_scores(runs: Sequence[Rows], others: Sequence[Rows], measure: str) -> Scores:
    """Return the mean F1 of `runs` less that of `others`, with its interval."""
    counts = stacked([*others, *runs], measure)
    return gain(counts, len(others)).named(f"{measure}_f1") if has_score(counts) else {}
