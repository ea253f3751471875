"""The difference between two runs' F1 on the documents that both hold."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from stepgraph.evaluation.counts import Documents, columns, f1, has_score


class Paired(NamedTuple):
    ids: list[str]
    counts: np.ndarray  # (documents, 2, 3): the old and the new run's hits, gold and predicted

    @property
    def scores(self) -> tuple[float, float]:
        old, new = f1(self.counts.sum(0)).tolist()
        return old, new

    def movers(self) -> list[tuple[float, str, float, float]]:
        """List each changed document: the points that its change alone is worth, its id, and its two F1s."""
        old, new = self.counts[:, 0], self.counts[:, 1]
        points = np.nan_to_num(f1(old.sum(0) - old + new) - f1(old.sum(0)))
        rows = zip(points.tolist(), self.ids, f1(old).tolist(), f1(new).tolist(), strict=True)
        moved = ~np.isclose(f1(old), f1(new), rtol=0, equal_nan=True)
        return list(compress(rows, moved))


def pair(old: Documents, new: Documents, measure: str) -> Paired | None:
    """Pair two runs' counts on the documents that both hold, or return None if either has none there."""
    ids = sorted(
        id_ for id_ in old.keys() & new.keys() if f"{measure}_gold" in old[id_].keys() & new[id_].keys()
    )
    counts = np.stack([columns((run[id_] for id_ in ids), measure) for run in (old, new)], 1)
    return Paired(ids, counts) if has_score(counts) else None
