"""What the box networks are asked about a procedure, and the right answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stepgraph.core.console import progress
from stepgraph.core.geometry import matches
from stepgraph.core.procedure import Entity
from stepgraph.encoders.table import Features
from stepgraph.tasks.grounding.methods.ranker.evidence import Shot, evidence
from stepgraph.tasks.grounding.methods.ranker.network import Questions
from stepgraph.tasks.grounding.methods.ranker.reading import Line
from stepgraph.tasks.grounding.words import word_span


class Look(NamedTuple):
    """A step's entities, sought in one of its images."""

    entities: list[Entity]
    image: int
    boxes: np.ndarray  # (entities, candidates, 4)
    questions: Questions


class Examples(NamedTuple):
    questions: Questions
    visible: Tensor
    right: Tensor


def _is_labelled_in(entity: Entity, image: int) -> bool:
    return entity.boxes is not None and (entity.image or 0) == image


def looks(
    lines: Mapping[int, Line],
    entities: Sequence[list[Entity]],
    features: Features,
    candidates: int,
    only_labelled: bool = False,
) -> Iterator[Look]:
    """In the order of the steps and their images. `only_labelled` skips images that no label is about."""
    before = None
    for number, (step, words, states) in lines.items():
        if not (own := entities[number]) or not step.images:
            continue
        means = torch.stack([states[slice(*word_span(words, entity))].float().mean(0) for entity in own])
        for index, image in enumerate(step.images):
            shot = Shot(features[image], [entity.text for entity in own])
            if only_labelled and not any(_is_labelled_in(entity, index) for entity in own):
                continue
            found = evidence(shot, before, candidates)
            yield Look(own, index, found.boxes.numpy(), Questions.of(found, means, candidates))
        before = shot


def examples(documents: Iterable[Mapping[int, Line]], features: Features, candidates: int) -> Examples | None:
    """Each entity that is labelled with boxes or with none, in the image that its label is about."""
    questions, visible, right = [], [], []
    for lines in progress(documents, "regions"):
        gold = [lines[n].step.entities or [] if n in lines else [] for n in range(max(lines, default=0) + 1)]
        if all(entity.boxes is None for own in gold for entity in own):
            continue
        for look in looks(lines, gold, features, candidates, only_labelled=True):
            for row, entity in enumerate(look.entities):
                if _is_labelled_in(entity, look.image):
                    hits = torch.from_numpy(matches(look.boxes[row], entity.boxes or []))
                    questions.append(look.questions.rows(torch.tensor([row])))
                    visible.append(bool(entity.boxes))
                    right.append(F.pad(hits, (0, candidates - len(hits))))
    return Examples(Questions.join(questions), torch.tensor(visible), torch.stack(right)) if visible else None
