"""MM-ReS's linear SVMs over hand-crafted features: T1, I1 and M1 (section 5.2)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
from pydantic import Field

from stepgraph.core.graph import Edge
from stepgraph.core.procedure import Procedure, Step
from stepgraph.core.words import content_words, stem
from stepgraph.encoders.table import Features
from stepgraph.tasks.workflow.images import image_similarities
from stepgraph.tasks.workflow.mm_res.sampling import sample_pairs
from stepgraph.tasks.workflow.model import DecodedSettings, WorkflowModel, decode
from stepgraph.tasks.workflow.pairs import incidence
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.model import State


def _stems(step: Step) -> list[str]:
    return [stem(word) for word in content_words(step.text)]


def inverse_frequencies(steps: Sequence[Step]) -> dict[str, float]:
    counts = Counter(word for step in steps for word in set(_stems(step)))
    return {word: round(math.log(len(steps) / count) + 1, 4) for word, count in sorted(counts.items())}


def text_similarities(steps: Sequence[Step], idf: Mapping[str, float]) -> np.ndarray:
    """Return the text features of each pair of steps (i, j).

    They are the TF-IDF cosine, whether it is i's best, and the shared words and word pairs.
    """
    words = [_stems(step) for step in steps]
    rarest, counts = max(idf.values(), default=1.0), [Counter(stems) for stems in words]
    weights = {word: idf.get(word, rarest) for stems in words for word in stems}
    tfidf = np.array(
        [[frequencies[word] * weight for word, weight in weights.items()] for frequencies in counts], float
    )
    tfidf /= np.linalg.norm(tfidf, axis=1, keepdims=True).clip(min=1e-12)
    cosine = np.triu(tfidf @ tfidf.T, 1)
    shared = [
        matrix @ matrix.T for matrix in (incidence(words), incidence([list(pairwise(w)) for w in words]))
    ]
    best = (cosine > 0) & (cosine == cosine.max(1, keepdims=True))
    return np.stack([cosine, best, *np.log1p(shared)], -1)


def _distances(count: int) -> np.ndarray:
    distance = np.arange(count) - np.arange(count)[:, None]
    return np.stack([distance == 1, np.log(distance.clip(min=1))], -1)


class SvmSettings(DecodedSettings):
    pairs: int = Field(ge=2)
    cost: float = Field(gt=0)


class SvmState(State):
    idf: dict[str, float] = {}
    distances: bool = True  # Models stored by version 0.1 have weights for them, and do not say.


class Svm(WorkflowModel):
    settings_class, state_class = SvmSettings, SvmState
    settings: SvmSettings
    state: SvmState
    reads_text: ClassVar[bool]
    reads_images: ClassVar[bool]

    def _describe(self, steps: Sequence[Step], features: Features) -> np.ndarray:
        text = [text_similarities(steps, self.state.idf)] if self.reads_text else []
        text += [_distances(len(steps))] if self.reads_text and self.state.distances else []
        images = [image_similarities(steps, features)] if self.reads_images else []
        return np.concatenate(text + images, -1)

    def fit(self, data: TrainingData, features: Features) -> Curve:
        from sklearn.svm import LinearSVC  # Only training needs this slow import.

        self.state.distances = False  # The paper names none, and with them the SVM learns only the chain.
        if self.reads_text:
            self.state.idf = inverse_frequencies([step for p in data.train for step in p.steps])
        described = [self._describe(procedure.steps, features) for procedure in data.train]
        pairs = sample_pairs(data.train, self.settings.pairs, self.settings.seed)
        svm = LinearSVC(C=self.settings.cost, dual=False).fit(
            [described[pair.document][pair.i, pair.j] for pair in pairs], [pair.sequential for pair in pairs]
        )
        self.weights = {"weights": svm.coef_[0], "bias": svm.intercept_}
        return [(1, self.validation_f1(data, features))]

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        margins = self._describe(procedure.steps, features) @ self.weights["weights"] + self.weights["bias"]
        return decode(1 / (1 + np.exp(-margins)), self.settings)
