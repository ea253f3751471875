"""MM-ReS's linear SVMs over hand-crafted features: T1, I1 and M1 (section 5.2)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from stepgraph.features.table import Features
from stepgraph.graph import Edge
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.procedure import Procedure, Step
from stepgraph.storage.models import SavedModel
from stepgraph.words import content_words, stem
from stepgraph.workflow.base import WorkflowModel, decode
from stepgraph.workflow.images import image_similarities
from stepgraph.workflow.pairs import incidence
from stepgraph.workflow.sampling import sample_pairs
from stepgraph.workflow.settings import SvmSettings


def _stems(step: Step) -> list[str]:
    return [stem(word) for word in content_words(step.text)]


def inverse_frequencies(steps: Sequence[Step]) -> dict[str, float]:
    counts = Counter(word for step in steps for word in set(_stems(step)))
    return {word: round(math.log(len(steps) / count) + 1, 4) for word, count in sorted(counts.items())}


def text_similarities(steps: Sequence[Step], idf: Mapping[str, float]) -> np.ndarray:
    """For each pair: TF-IDF cosine, whether it is i's best, shared words and word pairs, distance."""
    words = [_stems(step) for step in steps]
    rarest, counts = max(idf.values(), default=1.0), [Counter(own) for own in words]
    weights = {word: idf.get(word, rarest) for own in words for word in own}
    tfidf = np.array([[own[word] * weight for word, weight in weights.items()] for own in counts], float)
    tfidf /= np.linalg.norm(tfidf, axis=1, keepdims=True).clip(min=1e-12)
    cosine = np.triu(tfidf @ tfidf.T, 1)
    shared = [holds @ holds.T for holds in (incidence(words), incidence([list(pairwise(w)) for w in words]))]
    distance = np.arange(len(steps)) - np.arange(len(steps))[:, None]
    best = (cosine > 0) & (cosine == cosine.max(1, keepdims=True))
    return np.stack([cosine, best, *np.log1p(shared), distance == 1, np.log(distance.clip(min=1))], -1)


@dataclass
class Svm(WorkflowModel):
    name: ClassVar[str]
    reads_text: ClassVar[bool]
    reads_images: ClassVar[bool]

    settings: SvmSettings
    idf: dict[str, float]
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def _describe(cls, steps: Sequence[Step], features: Features, idf: Mapping[str, float]) -> np.ndarray:
        text = [text_similarities(steps, idf)] if cls.reads_text else []
        images = [image_similarities(steps, features)] if cls.reads_images else []
        return np.concatenate(text + images, -1)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: SvmSettings) -> tuple[Self, Curve]:
        from sklearn.svm import LinearSVC  # slow to import, and not needed to predict

        idf = inverse_frequencies([step for p in data.train for step in p.steps]) if cls.reads_text else {}
        described = [cls._describe(procedure.steps, features, idf) for procedure in data.train]
        pairs = sample_pairs(data.train, settings.pairs, settings.seed)
        svm = LinearSVC(C=settings.cost, dual=False).fit(
            [described[pair.document][pair.i, pair.j] for pair in pairs], [pair.sequential for pair in pairs]
        )
        model = cls(settings, idf, svm.coef_[0], svm.intercept_)
        return model, [(1, model.validation_f1(data, features))]

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        return cls(SvmSettings(**saved.config["settings"]), saved.config["idf"], **saved.weights)

    def save(self) -> SavedModel:
        config = {"settings": self.settings.model_dump(), "idf": self.idf}
        return SavedModel(self.name, config, {"weights": self.weights, "bias": self.bias})

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        margins = self._describe(procedure.steps, features, self.idf) @ self.weights + self.bias
        return decode(1 / (1 + np.exp(-margins)), self.settings)


class T1(Svm):
    name, reads_text, reads_images = "t1", True, False


class I1(Svm):
    name, reads_text, reads_images = "i1", False, True


class M1(Svm):
    name, reads_text, reads_images = "m1", True, True
