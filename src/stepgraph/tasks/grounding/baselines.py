"""Baselines that give boxes to spans that another method found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from stepgraph.core.geometry import matches
from stepgraph.core.procedure import Box, Entity, Procedure
from stepgraph.encoders.back_ends.owlvit.back_end import name_logits
from stepgraph.encoders.table import Features, ImageFeatures
from stepgraph.tasks.grounding.boxes import to_box
from stepgraph.tasks.grounding.model import Grounder


def _labelled(procedures: Iterable[Procedure]) -> list[tuple[str, Entity]]:
    """Return each entity that is labelled in a step's first image, with that image."""
    steps = (step for procedure in procedures for step in procedure.steps if step.has_box_labels)
    return [(step.images[0], entity) for step in steps for entity in step.entities or [] if not entity.image]


class NoBox(Grounder):
    def boxes(self, name: str, image: ImageFeatures) -> list[Box]:
        return []

    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        return [
            [
                e.model_copy(
                    update={"boxes": self.boxes(e.text, features[step.images[0]]) if step.images else []}
                )
                for e in step.entities or []
            ]
            for step in procedure.steps
        ]


@dataclass
class ConstantBox(NoBox):
    """The same box for every entity: of the training boxes, the one that is right most often."""

    box: Box

    @classmethod
    def fit(cls, train: Iterable[Procedure]) -> Self:
        gold = [entity.boxes for _, entity in _labelled(train) if entity.boxes]
        candidates = [boxes[0] for boxes in gold[:: len(gold) // 2000 + 1]] or [(0, 0, 1, 1)]
        hits = sum((matches(candidates, boxes) for boxes in gold), np.zeros(len(candidates)))
        return cls(candidates[int(hits.argmax())])

    def boxes(self, name: str, image: ImageFeatures) -> list[Box]:
        return [self.box]


@dataclass
class ZeroShot(NoBox):
    """The cached region that the detector scores highest for "a photo of NAME", if it passes a threshold."""

    threshold: float

    @classmethod
    def fit(cls, validation: Iterable[Procedure], features: Features) -> Self:
        outcomes = []
        for image, entity in _labelled(validation):
            logit, box = cls._best(entity.text, features[image])
            gain = int(matches(box, entity.boxes)[0]) if entity.boxes else -1  # over giving no box
            outcomes.append((logit, gain))
        thresholds = np.arange(-8, 2, 0.1)
        totals = [sum(gain for logit, gain in outcomes if logit > threshold) for threshold in thresholds]
        return cls(float(thresholds[np.argmax(totals)]))

    def assuming_visible(self) -> Self:
        return type(self)(-np.inf)

    @staticmethod
    def _best(name: str, image: ImageFeatures) -> tuple[float, Box]:
        logits = name_logits([name], image.features)[0]
        return float(logits.max()), to_box(image.boxes[logits.argmax()])

    def boxes(self, name: str, image: ImageFeatures) -> list[Box]:
        logit, box = self._best(name, image)
        return [box] if logit > self.threshold else []
