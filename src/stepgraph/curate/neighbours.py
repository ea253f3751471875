"""Grouping of vectors by cosine similarity. The vectors' distribution affects only the running time.

A cheap filter proposes pairs, and each is then judged by its whole vectors. For sparse vectors the filter
loses no pair. For dense ones it loses any given pair with a probability of at most `MISS_RATE`.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import faiss
import numpy as np
from faiss.contrib.exhaustive_search import range_search_gpu
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from stepgraph.compute.devices import device
from stepgraph.core.console import progress

Vectors: TypeAlias = np.ndarray | sparse.csr_array  # one vector per row, of length 1 or 0
Pairs = tuple[np.ndarray, np.ndarray]

TOLERANCE = 1e-5  # This lets equal vectors reach a cosine of 1 despite rounding.
MISS_RATE = 1e-4
SKETCH_SIZE = 64
# The filter ignores a part of each sparse vector, whose length is at most this share of the threshold.
COMMON_SHARE = 0.8
BLOCK, QUERIES = 8192, 1024  # These bound the memory, by limiting how many rows are compared at once.


class _Groups:
    def __init__(self, count: int) -> None:
        self.labels = np.arange(count)

    def apart(self, a: np.ndarray, b: np.ndarray) -> Pairs:
        """Return the pairs with `a < b` whose rows are not yet in the same group.

        Skipping the other pairs matters when one image, such as a logo, occurs thousands of times.
        """
        wanted = (a < b) & (self.labels[a] != self.labels[b])
        return a[wanted], b[wanted]

    def join(self, a: np.ndarray, b: np.ndarray) -> None:
        if len(a):
            shape = (len(self.labels),) * 2
            links = sparse.coo_array((np.ones(len(a), bool), (self.labels[a], self.labels[b])), shape)
            self.labels = connected_components(links, directed=False)[1][self.labels]

    def listed(self) -> list[list[int]]:
        members: dict[int, list[int]] = {}
        for row in np.flatnonzero(np.bincount(self.labels)[self.labels] > 1).tolist():
            members.setdefault(self.labels[row], []).append(row)
        return list(members.values())


def similar_groups(vectors: Vectors, min_similarity: float) -> list[list[int]]:
    """Return the row numbers of each group of two or more similar vectors, in order."""
    if (count := vectors.shape[0]) < 2:
        return []
    groups, search = _Groups(count), _sparse_pairs if sparse.issparse(vectors) else _dense_pairs
    for pairs in search(vectors, min_similarity - TOLERANCE, groups):
        groups.join(*pairs)
    return groups.listed()


def _tiles(count: int) -> Iterator[tuple[slice, list[slice]]]:
    """Yield each block of rows, with query slices that cover all rows from the block's start on."""
    for start in progress(range(0, count, BLOCK), "near-duplicates"):
        yield slice(start, start + BLOCK), [slice(n, n + QUERIES) for n in range(start, count, QUERIES)]


def _dense_pairs(vectors: np.ndarray, threshold: float, groups: _Groups) -> Iterator[Pairs]:
    """Yield batches of similar pairs, using a range search over random projections as the filter.

    A Gaussian projection scales any squared distance by a chi-squared variable, which gives the radius.
    """
    shape = (vectors.shape[1], SKETCH_SIZE)
    projection = np.random.default_rng(0).standard_normal(shape, np.float32) / np.float32(SKETCH_SIZE**0.5)
    sketches = np.concatenate(
        [_unit(vectors[n : n + BLOCK]) @ projection for n in range(0, len(vectors), BLOCK)]
    )
    radius = (2 - 2 * threshold) * stats.chi2.isf(MISS_RATE, SKETCH_SIZE) / SKETCH_SIZE
    for block, query_slices in _tiles(len(vectors)):
        (index := faiss.IndexFlatL2(SKETCH_SIZE)).add(sketches[block])
        block_vectors, gpu_index = _unit(vectors[block]), _on_gpu(index)
        for queries in query_slices:
            if gpu_index:
                limits, _, neighbours = range_search_gpu(sketches[queries], radius, gpu_index, index)
            else:
                limits, _, neighbours = index.range_search(sketches[queries], radius)
            query_rows = np.repeat(np.arange(len(limits) - 1), np.diff(limits).astype(int))
            a, b = groups.apart(neighbours + block.start, query_rows + queries.start)
            rows, row_indices = np.unique(b, return_inverse=True)
            similar = (
                _dot_products(block_vectors, a - block.start, _unit(vectors[rows]), row_indices) >= threshold
            )
            yield a[similar], b[similar]


def _on_gpu(index: Any) -> Any:
    has_gpu = faiss.get_num_gpus() and device() == "cuda"  # faiss-cpu reports no GPUs.
    return faiss.index_cpu_to_all_gpus(index, ngpu=1) if has_gpu else None


def _unit(rows: np.ndarray) -> np.ndarray:
    """Return the rows normalised in float32, since half precision leaves them not quite of length 1."""
    faiss.normalize_L2(rows := np.array(rows, np.float32, order="C"))
    return rows


def _dot_products(x: np.ndarray, x_rows: np.ndarray, y: np.ndarray, y_rows: np.ndarray) -> np.ndarray:
    """Return the dot product of each pair of rows. NumPy would first copy both rows of every pair."""
    products = np.empty(len(x_rows), np.float32)
    arrays = (x, x_rows.astype(np.int64), y, y_rows.astype(np.int64), products)
    pointers = map(faiss.swig_ptr, arrays)
    faiss.pairwise_indexed_inner_product(x.shape[1], len(products), *pointers)  # type: ignore[attr-defined]
    return products


def _sparse_pairs(vectors: sparse.csr_array, threshold: float, groups: _Groups) -> Iterator[Pairs]:
    """Yield batches of similar pairs, using prefix filtering.

    The filter leaves out the commonest columns, which cost nearly all the time and can add only a bounded
    amount to a cosine.

    Columns have one order, so those that either row of a pair leaves out are all left out by one of them. By
    Cauchy-Schwarz they add no more than the length of what that row leaves out.
    """
    vectors = _commonest_first(vectors)
    slack = COMMON_SHARE * max(threshold, 0)
    squares = np.concatenate([[0], np.cumsum(vectors.data.astype(float) ** 2)])
    rare = vectors.copy()
    rare.data[squares[1:] - np.repeat(squares[vectors.indptr[:-1]], np.diff(vectors.indptr)) <= slack**2] = 0
    rare.eliminate_zeros()
    for block, query_slices in _tiles(vectors.shape[0]):
        index = rare[block].T.tocsr()
        for queries in query_slices:
            partial = (rare[queries] @ index).tocoo()
            near = partial.data >= threshold - slack
            a, b = groups.apart(partial.col[near] + block.start, partial.row[near] + queries.start)
            for start in range(0, len(a), BLOCK):
                batch = groups.apart(a[start : start + BLOCK], b[start : start + BLOCK])
                similar = vectors[batch[0]].multiply(vectors[batch[1]]).sum(1) >= threshold
                yield batch[0][similar], batch[1][similar]


def _commonest_first(vectors: sparse.csr_array) -> sparse.csr_array:
    """Return the vectors with their columns sorted by frequency, less those that only one row uses.

    The dot products between different rows do not change.
    """
    _, columns, counts = np.unique(vectors.indices, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable")).astype(vectors.indices.dtype)
    ordered = sparse.csr_array(
        (vectors.data, ranks[columns], vectors.indptr), (vectors.shape[0], len(counts))
    )
    return ordered[:, : np.count_nonzero(counts > 1)].sorted_indices()
