"""The near-duplicate search, against exact search."""

import numpy as np
import pytest
from helpers import document, params
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from benchmarks import duplicates as synthetic
from stepgraph.core.procedure import Step
from stepgraph.curate.assemble import assemble
from stepgraph.curate.duplicates import find_duplicates, text_vectors
from stepgraph.curate.settings import AssembleSettings

SETTINGS = params(AssembleSettings, "assemble")
TRAIN, TEST = document("", split="train"), document("", split="test")


def at_cosine(vectors, cosine, random):
    aside = random.standard_normal(vectors.shape)
    aside = normalize(aside - (aside * vectors).sum(1, keepdims=True) * vectors)
    return cosine * vectors + np.sqrt(1 - cosine**2) * aside


@pytest.mark.slow
def test_large_splits_with_no_clusters_lose_no_pair():
    random, count = np.random.default_rng(0), 20_001
    originals = normalize(random.standard_normal((count, 128)))
    vectors = np.vstack([originals, at_cosine(originals, 0.851, random)], dtype=np.float32)
    found = find_duplicates(vectors, [TRAIN] * count + [TEST] * count, 0.85)
    assert len(found.leaving) >= 0.999 * count and all(b == a + count for a, b in found.groups)


@pytest.mark.parametrize(("beyond", "left"), [(0.001, 0), (-0.001, 300)])
def test_images_are_judged_by_their_whole_vectors(beyond, left):
    random = np.random.default_rng(0)
    originals = normalize(random.standard_normal((300, 2048)))
    vectors = np.vstack(
        [originals, at_cosine(originals, SETTINGS.duplicate_image_similarity + beyond, random)]
    )
    documents = [
        document(Step(text="", images=[str(n) for n in range(start, start + 300)]), id=split, split=split)
        for start, split in [(0, "train"), (300, "test")]
    ]
    test, train = assemble(documents, SETTINGS, lambda images: vectors[list(map(int, images))]).unlabelled
    assert (len(train.all_images), len(test.all_images)) == (left, 300)


def exact_groups(cosines, threshold):
    labels = connected_components(cosines >= threshold, directed=False)[1]
    return sorted(
        group for label in set(labels) if len(group := np.flatnonzero(labels == label).tolist()) > 1
    )


def test_documents_are_grouped_just_as_their_word_pairs_say():
    threshold = SETTINGS.duplicate_similarity
    texts = synthetic.texts(1500, threshold)
    vectors, exact = text_vectors([document(" ".join(words)) for words in texts]), synthetic.word_pairs(texts)
    expected = exact_groups(exact @ exact.T, threshold - 1e-5)
    assert len(expected) > 100 and find_duplicates(vectors, [TRAIN] * 1500, threshold).groups == expected


@given(
    st.lists(
        st.lists(st.sampled_from([0, 0, 0, 1, 1, 2, 7]), min_size=8, max_size=8), min_size=1, max_size=25
    ),
    st.sampled_from([0.1, 0.5, 0.8, 0.93, 1]),
    st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_any_counts_give_the_groups_of_exact_search(counts, threshold, form):
    vectors = normalize(np.array(counts, np.float32))
    found = find_duplicates(form(vectors), [TRAIN] * len(counts), threshold).groups
    assert found == exact_groups(vectors @ vectors.T, threshold - 1e-5)
