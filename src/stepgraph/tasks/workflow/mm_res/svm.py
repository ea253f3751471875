"""MM-ReS's linear SVMs over hand-crafted features: T1, I1 and M1 (section 5.2)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat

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
    cost_factors: list[PositiveFloat] = Field(default=[1], min_length=1)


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

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: Any) -> tuple[Self, Curve]:
        """Keep the best of the costs. The first wins a tie, or when validation has nothing to score."""
        trials = []
        for factor in settings.cost_factors:
            chosen = settings.model_copy(update={"cost": settings.cost * factor, "cost_factors": [1]})
            trials.append(super().train(data, features, chosen))
        return max(trials, key=lambda trial: trial[1][-1][1])

    def fit(self, data: TrainingData, features: Features) -> Curve:
        self.state.distances = False  # The paper names none, and with them the SVM learns only the chain.
        if self.reads_text:
            texts = data.pretraining or data.train
            self.state.idf = inverse_frequencies([step for p in texts for step in p.steps])
        described = [self._describe(procedure.steps, features) for procedure in data.train]
        inputs = np.eye(described[0].shape[-1])
        if self.reads_text and data.pretraining:
            # An SVM's solution does not depend on where it starts. So what pretraining learnt is kept as one
            # input, the text's score, in place of the text's features.
            similarities = [text_similarities(p.steps, self.state.idf) for p in data.pretraining]
            text_weights, _ = self._solve(data.pretraining, similarities)
            inputs = np.vstack([text_weights @ inputs[: len(text_weights)], inputs[len(text_weights) :]])
        weights, bias = self._solve(data.train, [pairs @ inputs.T for pairs in described])
        self.weights = {"weights": weights @ inputs, "bias": bias}
        return [(1, self.validation_f1(data, features))]

    def _solve(
        self, procedures: Sequence[Procedure], described: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights and the bias that tell the procedures' edges from their parallel pairs."""
        from sklearn.svm import LinearSVC  # Only training needs this slow import.

        pairs = sample_pairs(procedures, self.settings.pairs, self.settings.seed)
        svm = LinearSVC(C=self.settings.cost, dual=False).fit(
            [described[pair.document][pair.i, pair.j] for pair in pairs], [pair.sequential for pair in pairs]
        )
        return svm.coef_[0], svm.intercept_

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        margins = self._describe(procedure.steps, features) @ self.weights["weights"] + self.weights["bias"]
        return decode(1 / (1 + np.exp(-margins)), self.settings)
