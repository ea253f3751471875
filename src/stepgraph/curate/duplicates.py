"""Find documents that say nearly the same thing."""

from collections.abc import Sequence

import faiss
import networkx as nx
import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from stepgraph.procedure import Procedure
from stepgraph.words import content_words

# No statistic of the corpus goes into a vector, so new documents never change an old pair's similarity.
_VECTORIZER = HashingVectorizer(
    tokenizer=content_words, token_pattern=None, ngram_range=(2, 2), n_features=4096, dtype=np.float32
)


def duplicate_groups(procedures: Sequence[Procedure], min_similarity: float) -> list[list[Procedure]]:
    """Groups of two or more, linked by the cosine of their counts of word pairs."""
    if not procedures:
        return []
    texts = (" ".join(step.text for step in procedure.steps) for procedure in procedures)
    vectors = _VECTORIZER.transform(texts).toarray()
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    limits, _, neighbours = index.range_search(vectors, min_similarity - 1e-5)  # its bound is exclusive
    queries = np.repeat(np.arange(len(procedures)), np.diff(limits).astype(int))
    links = nx.Graph((int(a), int(b)) for a, b in zip(queries, neighbours, strict=True) if a != b)
    return [[procedures[i] for i in group] for group in sorted(map(sorted, nx.connected_components(links)))]
