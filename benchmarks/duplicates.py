"""Recall and cost of the near-duplicate search: python -m benchmarks.duplicates [COUNT [images|texts]]

The data are synthetic. A tenth of the rows are near-duplicates of others, half of them near the threshold.
The reference is exact search, in double precision, from a sample of those rows to every row. A pair is found
if both are in one group. Each kind has its own process. Only the search is timed, and the peak memory leaves
out the reference's vectors.
"""

import resource
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, product
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from stages._run import Run
from stepgraph.core.procedure import Procedure, Step
from stepgraph.curate.duplicates import find_duplicates, text_vectors, unit_vectors
from stepgraph.curate.settings import AssembleSettings

SIZE, SCENES, LOGOS = 2048, 300, 0.01  # the share of images that are one and the same
VOCABULARY, PHRASES = 20_000, 200_000
EDGE = 0.01  # a pair is "just over" when it is no further than this above the threshold
SAMPLE = 2000


def images(count: int, threshold: float) -> np.ndarray:
    """Return image vectors in scenes of very unequal sizes, within which cosines are 0.5 to 0.85.

    The last tenth copies the first.
    """
    rng, copies = np.random.default_rng(0), count // 10
    scenes = normalize(rng.random((SCENES, SIZE)) ** 8)
    tightness, shares = rng.uniform(0.5, 0.85, SCENES), 1 / np.arange(1, SCENES + 1)
    vectors = np.zeros((count, SIZE), np.float32)

    def near(vector: np.ndarray, cosine: float) -> np.ndarray:
        orthogonal = rng.standard_normal(SIZE)
        orthogonal -= (orthogonal @ vector) * vector
        return np.asarray(cosine * vector + np.sqrt(1 - cosine**2) * orthogonal / np.linalg.norm(orthogonal))

    for row, scene in enumerate(rng.choice(SCENES, count - copies, p=shares / shares.sum())):
        vectors[row] = near(scenes[scene], np.sqrt(tightness[scene]))
    vectors[rng.integers(copies, count - copies, int(count * LOGOS))] = vectors[copies]
    for row in range(copies):
        cosine = rng.uniform(threshold, threshold + EDGE if row % 2 else 1)
        vectors[count - copies + row] = near(vectors[row].astype(float), cosine)
    return vectors


def texts(count: int, threshold: float) -> list[list[str]]:
    """Return texts of 60 to 240 words, in stock phrases of Zipf's frequencies.

    The last tenth copies the first.
    """
    rng, copies = np.random.default_rng(0), count // 10
    words = ["q" + "".join(letters) for letters in product("abcdefghijklm", repeat=4)][:VOCABULARY]

    def zipf(size: int) -> np.ndarray:
        shares = 1 / np.arange(10, size + 10)
        return np.asarray(np.cumsum(shares) / shares.sum())

    phrases = [
        [words[n] for n in indices] for indices in zipf(VOCABULARY).searchsorted(rng.random((PHRASES, 3)))
    ]
    frequencies = zipf(PHRASES)

    def text(length: int) -> list[str]:
        return [word for n in frequencies.searchsorted(rng.random(length // 3)) for word in phrases[n]]

    documents = [text(length) for length in rng.integers(60, 240, count - copies)]
    for row, original in enumerate(documents[:copies]):
        kept = int(len(original) * rng.uniform(threshold, threshold + EDGE if row % 2 else 1)) + 1
        documents.append((original[:kept] + text(len(original)))[: len(original)])
    return documents


def word_pairs(documents: list[list[str]]) -> Any:
    """Return unit vectors with a column for each pair, and so no hashing."""
    return normalize(DictVectorizer().fit_transform(Counter(map(" ".join, pairwise(d))) for d in documents))


def recall(exact: Any, groups: list[list[int]], threshold: float) -> dict[str, tuple[int, int]]:
    """Return how many of the exact search's pairs are found, and of how many."""
    count, labels = exact.shape[0], -1 - np.arange(exact.shape[0])
    for number, group in enumerate(groups):
        labels[group] = number
    sample = np.arange(count - min(SAMPLE, count // 10), count)
    queries, cosines, hits = exact[sample].astype(float).T, [], []
    for start in range(0, count, 4096):
        block = exact[start : start + 4096] @ queries
        block = block.toarray() if sparse.issparse(block) else block
        rows, columns = np.nonzero(block >= threshold)
        others = rows + start != sample[columns]
        cosines += block[rows, columns][others].tolist()
        hits += (labels[rows + start] == labels[sample[columns]])[others].tolist()
    at_edge = np.array(hits)[np.array(cosines) <= threshold + EDGE]
    return {"all": (sum(hits), len(hits)), "just over": (int(at_edge.sum()), len(at_edge))}


def measure(kind: str, count: int) -> str:
    settings = Run("public").params("assemble", AssembleSettings)
    owners = [Procedure(id="a", steps=[Step(text="")], split=split) for split in ("train", "test")]
    if kind == "images":
        exact = images(count, threshold := settings.duplicate_image_similarity)
        vectors = unit_vectors(exact, count)
        reference_size = exact.nbytes
    else:
        documents = texts(count, threshold := settings.duplicate_similarity)
        vectors = text_vectors([Procedure(id="a", steps=[Step(text=" ".join(words))]) for words in documents])
        reference_size = 0
    start = time.process_time()
    groups = find_duplicates(vectors, [owners[n >= 0.8 * count] for n in range(count)], threshold).groups
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    scores = recall(exact if kind == "images" else word_pairs(documents), groups, threshold)
    recalls = "; ".join(f"{name}: {hits} of {pairs}" for name, (hits, pairs) in scores.items())
    return f"{count} {kind}: {seconds:.0f} CPU seconds, {(peak - reference_size) / 1e9:.1f} GB; {recalls}"


def main(count: str = "230000", *kinds: str) -> None:
    for kind in kinds or ("images", "texts"):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(measure, kind, int(count)).result(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
