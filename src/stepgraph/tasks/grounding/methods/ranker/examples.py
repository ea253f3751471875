"""The box networks' inputs for a procedure, and their labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stepgraph.core.console import progress
from stepgraph.core.geometry import matches
from stepgraph.core.procedure import Entity
from stepgraph.core.words import stem
from stepgraph.encoders.table import Features
from stepgraph.tasks.grounding.methods.ranker.evidence import Shot, Sources, evidence, head, siglip_names
from stepgraph.tasks.grounding.methods.ranker.history import histories
from stepgraph.tasks.grounding.methods.ranker.network import BoxInputs
from stepgraph.tasks.grounding.methods.ranker.reading import Line
from stepgraph.tasks.grounding.words import word_span


class ImageQuery(NamedTuple):
    """A step's entities, to be located in one of its images."""

    entities: list[Entity]
    image: int
    boxes: np.ndarray  # (entities, candidates, 4)
    inputs: BoxInputs


class Examples(NamedTuple):
    inputs: BoxInputs
    visible: Tensor
    right: Tensor


def _is_labelled_in(entity: Entity, image: int) -> bool:
    return entity.boxes is not None and (entity.image or 0) == image


def image_queries(
    lines: Mapping[int, Line],
    entities: Sequence[list[Entity]],
    features: Features,
    sources: Sources,
    only_labelled: bool = False,
) -> Iterator[ImageQuery]:
    """Yield a query for each image of each step that has entities, in order.

    `only_labelled` skips the images that no label refers to.
    """
    if sources.siglip:  # This fills the cache in one batch, where each photo would take a batch of its own.
        shown = [entities[number] for number, line in lines.items() if line.step.images]
        if only_labelled:
            shown = [step for step in shown if any(entity.boxes is not None for entity in step)]
        siglip_names([entity.text for step in shown for entity in step])
    previous = None
    history = list(histories([[stem(head(entity.text)) for entity in step] for step in entities]))
    for number, (step, words, states) in lines.items():
        if not (step_entities := entities[number]) or not step.images:
            continue
        span_states = torch.stack(
            [states[slice(*word_span(words, entity))].float().mean(0) for entity in step_entities]
        )
        for index, image in enumerate(step.images):
            shot = Shot(features[image], [entity.text for entity in step_entities], history[number])
            if only_labelled and not any(_is_labelled_in(entity, index) for entity in step_entities):
                continue
            image_evidence = evidence(shot, previous, sources)
            yield ImageQuery(
                step_entities,
                index,
                image_evidence.boxes.numpy(),
                BoxInputs.of(image_evidence, span_states, sources.candidates),
            )
        previous = shot


def examples(
    documents: Iterable[Mapping[int, Line]], features: Features, sources: Sources
) -> Examples | None:
    """Return an example for each entity that is labelled with boxes or with none, or None if none is.

    Each example uses the image that the entity's label refers to.
    """
    inputs, visible, right = [], [], []
    for lines in progress(documents, "regions"):
        gold = [lines[n].step.entities or [] if n in lines else [] for n in range(max(lines, default=0) + 1)]
        if all(entity.boxes is None for step_entities in gold for entity in step_entities):
            continue
        for query in image_queries(lines, gold, features, sources, only_labelled=True):
            for row, entity in enumerate(query.entities):
                if _is_labelled_in(entity, query.image):
                    hits = torch.from_numpy(matches(query.boxes[row], entity.boxes or []))
                    inputs.append(query.inputs.rows(torch.tensor([row])))
                    visible.append(bool(entity.boxes))
                    right.append(F.pad(hits, (0, sources.candidates - len(hits))))
    return Examples(BoxInputs.join(inputs), torch.tensor(visible), torch.stack(right)) if visible else None
