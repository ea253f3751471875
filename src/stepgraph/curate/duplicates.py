"""Find documents that say nearly the same thing, and images that show it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import faiss
import networkx as nx
import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from stepgraph.compute.devices import device
from stepgraph.console import progress
from stepgraph.procedure import SPLITS, Procedure
from stepgraph.words import content_words

Embedder = Callable[[str], np.ndarray]  # an image's vector, from its path
BatchEmbedder = Callable[[Sequence[str]], Iterable[np.ndarray]]

TEXT_SIZE, IMAGE_SIZE = 4096, 256
NEIGHBOURS = 4  # in each split. One would do to keep splits apart; more make the groups whole
MAX_EXACT = 20_000  # vectors in a split; past that, comparing all pairs takes too long

# No statistic of the corpus goes into a vector, so new documents never change an old pair's similarity.
_VECTORIZER = HashingVectorizer(
    tokenizer=content_words, token_pattern=None, ngram_range=(2, 2), n_features=TEXT_SIZE, dtype=np.float32
)


class Found(NamedTuple):
    groups: list[list[int]]
    leaving: set[int]


def text_vectors(procedures: Sequence[Procedure]) -> np.ndarray:
    """Unit vectors of each document's counts of word pairs."""
    if not procedures:
        return np.zeros((0, TEXT_SIZE), np.float32)
    texts = (" ".join(step.text for step in procedure.steps) for procedure in procedures)
    return np.asarray(_VECTORIZER.transform(texts).toarray())


def image_vectors(images: Sequence[str], embed: Embedder) -> np.ndarray:
    return short_vectors(map(embed, images), len(images))


def short_vectors(long: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Unit vectors, shortened by a fixed random projection, which keeps high cosines to within 0.02."""
    vectors, projection = np.zeros((count, IMAGE_SIZE), np.float32), None
    for row, vector in enumerate(progress(long, "image vectors", count)):
        if projection is None:
            projection = np.random.default_rng(0).standard_normal((len(vector), IMAGE_SIZE), np.float32)
        # NumPy's own loop, because BLAS's threads would fight with torch's for the cores.
        vectors[row] = np.einsum("i,ij->j", vector, projection)
    faiss.normalize_L2(vectors)
    return vectors


def find_duplicates(vectors: np.ndarray, owners: Sequence[Procedure], min_similarity: float) -> Found:
    """The groups of near-duplicates, and the members that must leave for each to lie in one split.

    Labelled members are judged among themselves, so a crawl that adds no label cannot change them.
    """
    ranks = np.array([SPLITS.index(owner.split or "train") for owner in owners], int)
    labelled = np.array([owner.is_labelled for owner in owners], bool)
    leaving: set[int] = set()
    groups = _groups(vectors, ranks, min_similarity)
    for group in groups if labelled.all() else _groups(vectors[labelled], ranks[labelled], min_similarity):
        members = np.flatnonzero(labelled)[group]
        leaving.update(members[ranks[members] < ranks[members].max()].tolist())
    for group in groups:
        homes = {ranks[n] for n in group if labelled[n] and n not in leaving} or {ranks[group].max()}
        leaving.update(n for n in group if not labelled[n] and homes != {ranks[n]})
    return Found(groups, leaving)


def _groups(vectors: np.ndarray, ranks: np.ndarray, min_similarity: float) -> list[list[int]]:
    links = nx.Graph()
    for rank in np.unique(ranks):
        members = np.flatnonzero(ranks == rank)
        similarities, nearest = _index(vectors[members]).search(vectors, NEIGHBOURS)
        queries, places = np.nonzero(similarities >= min_similarity - 1e-5)
        pairs = zip(queries.tolist(), members[nearest[queries, places]].tolist(), strict=True)
        links.add_edges_from((a, b) for a, b in pairs if a != b)
    return sorted(map(sorted, nx.connected_components(links)))


def _index(vectors: np.ndarray) -> Any:
    kind = "Flat" if len(vectors) <= MAX_EXACT else f"IVF{len(vectors) // 200},Flat"
    index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    if not index.is_trained:
        faiss.extract_index_ivf(index).nprobe = 8
    if faiss.get_num_gpus() and device() == "cuda":  # faiss-cpu sees none
        index = faiss.index_cpu_to_all_gpus(index, ngpu=1)
    if not index.is_trained:
        index.train(vectors)
    index.add(vectors)
    return index
