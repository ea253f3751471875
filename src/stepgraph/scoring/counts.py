"""F1 from per-document counts, with bootstrap intervals over documents.

A measure NAME has three columns: NAME_hits, NAME_gold and NAME_predicted. Scores are in per cent.
"""

from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Counts = dict[str, int]
Scores = dict[str, float]
Rows = Iterable[Mapping[str, Any]]

RESAMPLES = 2000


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


def f1(counts: np.ndarray) -> np.ndarray:
    """Of the last axis. Finding nothing where there is nothing scores 100."""
    total = counts[..., 1] + counts[..., 2]
    return np.where(total > 0, 200 * counts[..., 0] / np.maximum(total, 1), 100)


def pooled_f1(counts: np.ndarray) -> float:
    return float(f1(counts.sum(0)))


def precision_recall(counts: np.ndarray) -> np.ndarray:
    """Of the last axis. With nothing to divide by, a ratio is 100 if both sides are empty, or else 0."""
    hits, denominators = counts[..., :1], counts[..., :0:-1]
    return np.where(denominators > 0, 100 * hits / np.maximum(denominators, 1), f1(counts)[..., None])


def with_interval(
    name: str, counts: np.ndarray, statistic: Callable[[np.ndarray], float] = pooled_f1
) -> Scores:
    """The statistic, and its 95% interval as NAME_low and NAME_high."""
    chance = np.random.default_rng(0)
    resampled = [statistic(counts[chance.integers(len(counts), size=len(counts))]) for _ in range(RESAMPLES)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {name: statistic(counts), f"{name}_low": float(low), f"{name}_high": float(high)}


def measure_scores(rows: Rows, measure: str, detailed: bool = False) -> Scores:
    """Pooled F1 with its interval, and precision and recall if `detailed`. Nothing if nothing was counted."""
    counts = columns(rows, measure)
    if not counts.any():
        return {}
    scores = with_interval(f"{measure}_f1", counts)
    if detailed:
        scores[f"{measure}_precision"], scores[f"{measure}_recall"] = precision_recall(counts.sum(0)).tolist()
    return scores


def rounded(scores: Scores) -> Scores:
    return {name: round(value, 1) for name, value in scores.items()}
