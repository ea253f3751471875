"""Detection of near-duplicate documents and images."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from stepgraph.core.procedure import SPLITS, Procedure
from stepgraph.core.words import content_words
from stepgraph.curate.neighbours import Vectors, similar_groups

Embedder = Callable[[Sequence[str]], Iterable[np.ndarray]]  # maps images' paths to their vectors

TEXT_SIZE = 2**30  # This is large enough that two word pairs almost never share a column.

# No statistic of the corpus goes into a vector, so new documents never change an old pair's similarity.
_VECTORIZER = HashingVectorizer(
    tokenizer=content_words,
    token_pattern=None,
    ngram_range=(2, 2),
    n_features=TEXT_SIZE,
    alternate_sign=False,
    dtype=np.float32,
)


class Found(NamedTuple):
    groups: list[list[int]]
    leaving: set[int]


def text_vectors(procedures: Sequence[Procedure]) -> sparse.csr_array:
    """Return a unit vector of word-pair counts for each document."""
    if not procedures:
        return sparse.csr_array((0, TEXT_SIZE), dtype=np.float32)
    texts = (" ".join(step.text for step in procedure.steps) for procedure in procedures)
    return sparse.csr_array(_VECTORIZER.transform(texts))


def unit_vectors(vectors: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Return the vectors scaled to unit length, as the rows of a half-precision matrix.

    Half precision halves the memory and moves a cosine by less than 0.001.
    """
    rows = np.zeros((count, 0), np.float16)
    for row, vector in enumerate(vectors):
        if not row:
            rows = np.zeros((count, len(vector)), np.float16)
        # `np.linalg.norm` is avoided because BLAS's threads would compete with torch's for the cores.
        rows[row] = vector / (np.sqrt(np.square(vector, dtype=float).sum()) or 1)
    return rows


def find_duplicates(vectors: Vectors, owners: Sequence[Procedure], min_similarity: float) -> Found:
    """Return the groups of near-duplicates, and the members to drop so that each group lies in one split.

    Labelled members are compared only with each other, so a crawl that adds no label cannot change them.
    """
    ranks = np.array([SPLITS.index(owner.split or "train") for owner in owners], int)
    labelled = np.array([owner.is_labelled for owner in owners], bool)
    labelled_rows = np.flatnonzero(labelled)
    leaving: set[int] = set()
    groups = similar_groups(vectors, min_similarity)
    for group in groups if labelled.all() else similar_groups(vectors[labelled_rows], min_similarity):
        members = labelled_rows[group]
        leaving.update(members[ranks[members] < ranks[members].max()].tolist())
    for group in groups:
        kept_ranks = {ranks[n] for n in group if labelled[n] and n not in leaving} or {ranks[group].max()}
        leaving.update(n for n in group if not labelled[n] and kept_ranks != {ranks[n]})
    return Found(groups, leaving)
