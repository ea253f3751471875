"""The difference between two runs' F1 on the documents that both hold, and whether it is more than noise."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from stepgraph.compare.runs import Documents
from stepgraph.scoring.counts import RESAMPLES, columns, f1

Verdict = Literal["better", "worse", "within noise"]
FEWEST_CHANGED = 6  # documents. Five that all move one way do so by chance once in 16 times


class Paired(NamedTuple):
    ids: list[str]
    counts: np.ndarray  # (documents, 2, 3): the old and the new run's hits, gold and predicted

    @property
    def scores(self) -> tuple[float, float]:
        old, new = f1(self.counts.sum(0)).tolist()
        return old, new

    @property
    def changed(self) -> int:
        return int((self.counts[:, 0] != self.counts[:, 1]).any(1).sum())

    def interval(self) -> tuple[float, float]:
        """95%, of the new F1 less the old, from resampling the documents.

        Plain percentiles are too narrow on few documents, so they are widened as Student's t is beside the
        normal (Hesterberg 2015, "What teachers should know about the bootstrap").
        """
        if (size := len(self.ids)) < 2 or not self.changed:
            return (self.scores[1] - self.scores[0],) * 2
        chance, flat = np.random.default_rng(0), self.counts.reshape(size, 6).astype(float)
        totals = [
            np.bincount(chance.integers(size, size=size), minlength=size) @ flat for _ in range(RESAMPLES)
        ]
        tail = ndtr(stdtrit(size - 1, 0.025) * np.sqrt(size / (size - 1)))
        low, high = np.quantile(np.diff(f1(np.reshape(totals, (-1, 2, 3)))), [tail, 1 - tail])
        return float(low), float(high)

    def verdict(self, interval: tuple[float, float]) -> Verdict:
        low, high = interval
        if self.changed < FEWEST_CHANGED or low <= 0 <= high:
            return "within noise"
        return "better" if low > 0 else "worse"

    def movers(self) -> list[tuple[float, str, float, float]]:
        """For each changed document: the points that its change alone is worth, its id, and its two F1s."""
        old, new = self.counts[:, 0], self.counts[:, 1]
        worth = f1(old.sum(0) - old + new) - f1(old.sum(0))
        rows = zip(worth.tolist(), self.ids, f1(old).tolist(), f1(new).tolist(), strict=True)
        return [row for row in rows if row[2] != row[3]]


def pair(old: Documents, new: Documents, measure: str) -> Paired | None:
    """None if the two have counted nothing on the same documents."""
    ids = sorted(
        id_ for id_ in old.keys() & new.keys() if f"{measure}_gold" in old[id_].keys() & new[id_].keys()
    )
    counts = np.stack([columns((run[id_] for id_ in ids), measure) for run in (old, new)], 1)
    return Paired(ids, counts) if counts.any() else None
