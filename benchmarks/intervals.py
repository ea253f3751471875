"""How often the 95% intervals hold the true value, by simulation: python -m benchmarks.intervals [TRIALS]

Beside ours are three others: the percentiles of the resamples, those percentiles widened as Student's t is
(Hesterberg 2015), and SciPy's BCa. Version 0.1.0 used the first in its reports, and the second in `compare`.
"""

import sys
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtr, stdtrit
from scipy.stats import bootstrap
from tabulate import tabulate

from stepgraph.evaluation.comparisons import gain
from stepgraph.evaluation.counts import f1, mean_f1
from stepgraph.evaluation.intervals import RESAMPLES

# The least and the most gold answers of a document, and the beta distribution of how easy it is.
POPULATIONS = {
    "like edges": (3, 24, 8, 2),
    "like far edges": (0, 4, 2, 2),
    "most easy, a few hard": (3, 24, 3, 0.4),
}
Interval = tuple[float, float]
Intervals = Callable[[np.ndarray], dict[str, Interval]]


def sample(rng: np.random.Generator, documents: int, population: str, runs: int) -> np.ndarray:
    """Draw counts as (documents, runs, 3).

    Both models find the same documents hard, and the second is better.
    """
    least, most, *shape = POPULATIONS[population]
    gold = rng.integers(least, most + 1, (documents, 1)).repeat(runs, 1)
    ease = rng.beta(shape[0], shape[1], (documents, 1)) ** np.array([1, 0.8][:runs])
    hits = rng.binomial(gold, ease)
    return np.stack([hits, gold, hits + rng.binomial(gold, 1 - ease)], -1)


def figure(totals: np.ndarray) -> np.ndarray:
    """Return one run's F1, or the difference between two."""
    per_run = np.nan_to_num(f1(totals), nan=100)
    return np.asarray(per_run[..., 0] if per_run.shape[-1] == 1 else per_run[..., 1] - per_run[..., 0])


def ours(counts: np.ndarray) -> dict[str, Interval]:
    estimate = mean_f1(counts) if counts.shape[1] == 1 else gain(counts)
    return {"ours": (estimate.low, estimate.high)}


def all_four(counts: np.ndarray) -> dict[str, Interval]:
    size = len(counts)
    with warnings.catch_warnings(action="ignore"):  # BCa gives NaN when all documents agree, which is a miss.
        result = bootstrap(
            (np.arange(size),),
            lambda indices, axis: figure(counts[indices].sum(-3)),
            n_resamples=RESAMPLES,
            rng=np.random.default_rng(0),
        )
    tails = {"percentiles": 0.025, "widened": ndtr(stdtrit(size - 1, 0.025) * np.sqrt(size / (size - 1)))}
    others = {
        name: tuple(np.quantile(result.bootstrap_distribution, [t, 1 - t])) for name, t in tails.items()
    }
    return ours(counts) | others | {"SciPy's BCa": tuple(result.confidence_interval)}


def coverage(
    population: str, runs: int, documents: int, trials: int, intervals: Intervals = ours
) -> dict[str, tuple[float, float]]:
    """Return, for each kind of interval, the share that hold the true value, and their mean width."""
    rng = np.random.default_rng(0)
    truth = figure(sample(rng, 200_000, population, runs).sum(0))
    samples = (sample(rng, documents, population, runs) for _ in range(trials))
    results = [intervals(counts) for counts in samples if counts.any()]
    ends = {name: np.transpose([trial[name] for trial in results]) for name in results[0]}
    return {
        name: (float(((low <= truth) & (truth <= high)).mean()), float(np.nanmean(high - low)))
        for name, (low, high) in ends.items()
    }


def rows(trials: int) -> Iterator[dict[str, object]]:
    for population in POPULATIONS:
        for runs, kind in ((1, "score"), (2, "difference")):
            for documents in (4, 10, 30, 100):
                results = coverage(population, runs, documents, trials, all_four)
                cells = {name: f"{share:.1%} ({width:.0f})" for name, (share, width) in results.items()}
                yield {"population": population, "of a": kind, "documents": documents, **cells}


def main(trials: str = "1000") -> None:
    print("The share of intervals that hold the true value, and their mean width in points:\n")
    print(tabulate(rows(int(trials)), "keys", "github"))


if __name__ == "__main__":
    main(*sys.argv[1:])
