"""Training pairs for the methods that judge two steps at a time (MM-ReS section 5.2)."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.tasks.workflow.model import targets


class Pair(NamedTuple):
    document: int
    i: int
    j: int
    sequential: bool


def _parallel(edges: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Mark the pairs that no path joins. A step with no labels may need any before it."""
    reaches = np.triu(edges | ~labelled, 1)
    for j in range(len(edges)):
        reaches[:, j] |= reaches[:, reaches[:, j]].any(1)
    return np.asarray(labelled & ~reaches)


def sample_pairs(procedures: Sequence[Procedure], most: int, seed: int) -> list[Pair]:
    """Sample as many edges as parallel pairs, shuffled. A pair that only a longer path joins is neither."""
    kinds: dict[bool, list[Pair]] = {True: [], False: []}
    for number, (edges, labelled) in enumerate(map(targets, procedures)):
        for sequential, mask in ((True, edges), (False, _parallel(edges, labelled))):
            kinds[sequential] += [Pair(number, i, j, sequential) for i, j in np.argwhere(mask).tolist()]
    if not (per_kind := min(most // 2, *map(len, kinds.values()))):
        raise StepgraphError(
            "the training split needs pairs of steps with an edge, and pairs that no path joins"
        )
    rng = random.Random(seed)
    return rng.sample(
        [pair for pairs in kinds.values() for pair in rng.sample(pairs, per_kind)], 2 * per_kind
    )
