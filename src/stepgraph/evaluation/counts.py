"""F1 from per-document counts, with bootstrap intervals over documents.

A measure NAME has three columns: NAME_hits, NAME_gold and NAME_predicted. Scores are in per cent.
Where there is nothing to divide by, a figure is NaN, and it is left out of the scores.
"""

import math
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any, TypeVar

import numpy as np

from stepgraph.evaluation.intervals import Estimate, score_interval

T = TypeVar("T")
Counts = dict[str, int]
Documents = dict[str, Counts]  # by the document's id
Scores = dict[str, float]
Rows = Iterable[Mapping[str, Any]]


def count(
    measure: str, gold: AbstractSet[T], predicted: AbstractSet[T], right: AbstractSet[T] | None = None
) -> Counts:
    """Count a measure's hits, gold and predicted items. If `right` is given, a hit must be in it too."""
    hits = gold & predicted if right is None else gold & predicted & right
    return {
        f"{measure}_hits": len(hits),
        f"{measure}_gold": len(gold),
        f"{measure}_predicted": len(predicted),
    }


def columns(rows: Rows, measure: str) -> np.ndarray:
    """Return hits, gold and predicted as (documents, 3), leaving out documents that lack the measure."""
    names = [f"{measure}_{part}" for part in ("hits", "gold", "predicted")]
    return np.array([[row[name] for name in names] for row in rows if names[0] in row]).reshape(-1, 3)


def per_cent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))


def f1(counts: np.ndarray) -> np.ndarray:
    """Return the F1 of counts whose last axis holds hits, gold and predicted."""
    return per_cent(2 * counts[..., 0], counts[..., 1] + counts[..., 2])


def pooled_f1(counts: np.ndarray) -> float:
    return float(f1(counts.sum(0)))


def precision_recall(counts: np.ndarray) -> np.ndarray:
    """Return precision and recall along the last axis, which in `counts` holds hits, gold and predicted."""
    return per_cent(counts[..., :1], counts[..., :0:-1])


def defined_mean(values: Iterable[float]) -> float:
    """Return the mean of the values that are not NaN."""
    kept = [float(value) for value in values if not math.isnan(value)]
    return sum(kept) / len(kept) if kept else math.nan


def defined(scores: Scores) -> Scores:
    return {name: value for name, value in scores.items() if not math.isnan(value)}


def has_score(counts: np.ndarray) -> bool:
    """Tell whether every run in counts of shape (documents, runs, 3) has an F1."""
    return bool(counts.any((0, 2)).all())


def counted(counts: np.ndarray) -> np.ndarray:
    """Keep the documents of (documents, runs, 3) that have any count. The others add no certainty."""
    return np.asarray(counts[counts.any((1, 2))])


def answers(counts: np.ndarray) -> float:
    """Return the mean number of gold and of predicted answers in a run."""
    return float(counts.sum(0)[..., 1:].mean())


def mean_f1(counts: np.ndarray) -> Estimate:
    """Estimate the mean of the runs' pooled F1s, from counts of shape (documents, runs, 3)."""
    return score_interval(counted(counts), lambda totals: f1(totals).mean(-1), answers(counts))


def measure_scores(rows: Rows, measure: str, detailed: bool = False) -> Scores:
    """Return pooled F1 with its interval, and precision and recall if `detailed`.

    The result is empty if nothing was counted.
    """
    counts = columns(rows, measure)
    if not counts.any():
        return {}
    scores = mean_f1(counts[:, None]).named(f"{measure}_f1")
    if detailed:
        scores[f"{measure}_precision"], scores[f"{measure}_recall"] = precision_recall(counts.sum(0)).tolist()
    return defined(scores)


def rounded(scores: Scores) -> Scores:
    """Round the scores to one decimal. Adding 0 turns -0.0 into 0.0."""
    return {name: round(value, 1) + 0.0 for name, value in scores.items()}
