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
    """With `right`, a hit must be in that set too."""
    hits = gold & predicted if right is None else gold & predicted & right
    return {
        f"{measure}_hits": len(hits),
        f"{measure}_gold": len(gold),
        f"{measure}_predicted": len(predicted),
    }


def columns(rows: Rows, measure: str) -> np.ndarray:
    """Hits, gold and predicted, as (documents, 3). Documents with no count for the measure are left out."""
    names = [f"{measure}_{part}" for part in ("hits", "gold", "predicted")]
    return np.array([[row[name] for name in names] for row in rows if names[0] in row]).reshape(-1, 3)


def per_cent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))


def f1(counts: np.ndarray) -> np.ndarray:
    """Of the last axis."""
    return per_cent(2 * counts[..., 0], counts[..., 1] + counts[..., 2])


def pooled_f1(counts: np.ndarray) -> float:
    return float(f1(counts.sum(0)))


def precision_recall(counts: np.ndarray) -> np.ndarray:
    """Of the last axis."""
    return per_cent(counts[..., :1], counts[..., :0:-1])


def defined_mean(values: Iterable[float]) -> float:
    """The mean of the figures that are not NaN."""
    kept = [float(value) for value in values if not math.isnan(value)]
    return sum(kept) / len(kept) if kept else math.nan


def defined(scores: Scores) -> Scores:
    return {name: value for name, value in scores.items() if not math.isnan(value)}


def has_score(counts: np.ndarray) -> bool:
    """Whether each run of (documents, runs, 3) has an F1."""
    return bool(counts.any((0, 2)).all())


def counted(counts: np.ndarray) -> np.ndarray:
    """Of (documents, runs, 3), the documents with something to count. The others add no certainty."""
    return np.asarray(counts[counts.any((1, 2))])


def answers(counts: np.ndarray) -> float:
    """The mean number of gold and of predicted answers in a run."""
    return float(counts.sum(0)[..., 1:].mean())


def mean_f1(counts: np.ndarray) -> Estimate:
    """The mean of the pooled F1s of (documents, runs, 3)."""
    return score_interval(counted(counts), lambda totals: f1(totals).mean(-1), answers(counts))


def measure_scores(rows: Rows, measure: str, detailed: bool = False) -> Scores:
    """Pooled F1 with its interval, and precision and recall if `detailed`. Nothing if nothing was counted."""
    counts = columns(rows, measure)
    if not counts.any():
        return {}
    scores = mean_f1(counts[:, None]).named(f"{measure}_f1")
    if detailed:
        scores[f"{measure}_precision"], scores[f"{measure}_recall"] = precision_recall(counts.sum(0)).tolist()
    return defined(scores)


def rounded(scores: Scores) -> Scores:
    """Adding 0 turns -0.0 into 0.0."""
    return {name: round(value, 1) + 0.0 for name, value in scores.items()}
