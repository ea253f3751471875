"""What the detector's cached regions say of a step's entities. No image is read again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_area, box_iou

from stepgraph.core.geometry import MIN_IOU
from stepgraph.core.words import content_words, stem
from stepgraph.encoders.back_ends.owlvit.back_end import name_vectors
from stepgraph.encoders.table import ImageFeatures

# Both names and regions are described by their likeness to these.
KINDS = (
    *("food", "a vegetable", "meat", "dough", "a liquid", "a powder"),
    *("a bowl", "a pan", "a pot", "a plate", "a board", "a bottle", "a package"),
    *("a knife", "a spoon", "a tool", "an appliance", "a hand", "a table"),
)
PAIR_SIZE = 27 + 2 * len(KINDS)  # the columns that `evidence` lists


class Shot(NamedTuple):
    """A photo, and the names that its step gives."""

    image: ImageFeatures
    names: Sequence[str]


class Evidence(NamedTuple):
    """Each tensor has a row for each entity. Only the last has no column for each candidate."""

    boxes: Tensor
    pairs: Tensor  # the first two numbers are the detector's logit, and how far that is behind the best
    looks: Tensor
    names: Tensor


def candidate_regions(logits: Tensor, count: int) -> Tensor:
    return logits.argsort(dim=-1, descending=True, stable=True)[..., :count]


def name_logits(names: Sequence[str], image: ImageFeatures) -> Tensor:
    return torch.from_numpy(name_vectors(names) @ image.features.astype(np.float32).T)


def head(name: str) -> str:
    """The last word that may name a thing: "oil" of "olive oil"."""
    return (content_words(name) or [name])[-1]


def _looks(image: ImageFeatures) -> Tensor:
    return F.normalize(torch.tensor(image.features[:, :-1]).float())


def _behind_best(logits: Tensor) -> Tensor:
    return (logits - logits.amax(-1, keepdim=True)).clamp(min=-6) / 2


def _standard(values: Tensor) -> Tensor:
    return F.layer_norm(values, values.shape[-1:])


def _regions_alone(image: ImageFeatures, same: Tensor) -> list[Tensor]:
    boxes, objectness = torch.tensor(image.boxes), torch.tensor(image.scores).logit(1e-4)
    sides = boxes[:, 2:] - boxes[:, :2]
    return [
        objectness / 2 + 2,
        _behind_best(objectness),
        objectness.softmax(0) @ same * 3,
        same.sum(0).log(),
        *(sides.T * 2),
        sides.prod(1).log() / 2 + 1,
        ((boxes[:, 2:] + boxes[:, :2]) / 2 - 0.5).norm(dim=1) * 4 - 1,
        ((boxes < 0.02) | (boxes > 0.98)).sum(1) / 2,
    ]


def _nesting(image: ImageFeatures, shares: Tensor, rivals: Tensor) -> list[Tensor]:
    """How much of the entity, and of the step's others, is in each box or around it: vessels hold food."""
    boxes = torch.tensor(image.boxes)
    areas, overlaps = box_area(boxes), box_iou(boxes, boxes)
    shared = overlaps * (areas[:, None] + areas) / (1 + overlaps)
    within = ((shared / areas[:, None] > 0.8) & (overlaps <= MIN_IOU)).float()  # row lies in column
    others = rivals @ shares / rivals.sum(1, keepdim=True).clamp(min=1)
    return [3 * mass @ relation for mass in (shares, others) for relation in (within, within.T)]


def _from_before(shot: Shot, before: Shot | None) -> list[Tensor]:
    """How each region compares with where the photo before had this name, and with that photo as a whole."""
    if before is None:
        return [torch.zeros(1)] * 4
    shares = (2 * name_logits(shot.names, before.image)).softmax(1)
    likeness = _looks(before.image) @ _looks(shot.image).T
    overlaps = box_iou(torch.tensor(before.image.boxes), torch.tensor(shot.image.boxes))
    named = {stem(head(name)) for name in before.names}
    again = torch.tensor([[float(stem(head(name)) in named)] for name in shot.names])
    return [_standard(shares @ likeness) / 2, 3 * shares @ overlaps, _standard(likeness.amax(0)) / 2, again]


def evidence(shot: Shot, before: Shot | None, candidates: int) -> Evidence:
    image, names = shot
    heads = [head(name) for name in names]
    logits, of_kinds = name_logits(names, image), name_logits(KINDS, image)
    vectors, kinds = (torch.from_numpy(name_vectors(own)[:, :-1]) for own in (names, KINDS))
    boxes, looks = torch.tensor(image.boxes), _looks(image)
    same = (box_iou(boxes, boxes) > MIN_IOU).float()
    shares = (2 * logits).softmax(1)
    rivals = torch.tensor([[stem(own) != stem(other) for other in heads] for own in heads])
    best_rival = torch.stack(
        [logits[own].amax(0) if own.any() else logits[n] - 2 for n, own in enumerate(rivals)]
    )
    name_kinds, region_kinds = _standard(vectors @ kinds.T), _standard(of_kinds.T)

    columns = [
        logits / 2 + 2,
        _behind_best(logits),
        logits.amax(1, keepdim=True) / 2 + 2,
        _behind_best(name_logits(heads, image)),
        _standard(vectors @ looks.T) / 2,
        3 * shares @ same,  # the votes of the boxes that would count as this one
        3 * logits.softmax(1) @ same,
        (logits - best_rival).clamp(-4, 4) / 2,
        (logits - of_kinds.amax(0)).clamp(-4, 4) / 2,
        name_kinds @ region_kinds.T / len(KINDS) * 2,
        *_regions_alone(image, same),
        *_nesting(image, shares, rivals.float()),
        *_from_before(shot, before),
        *(region_kinds.T / 2),
        *(name_kinds.T[..., None] / 2),
    ]
    pairs = torch.stack(torch.broadcast_tensors(*columns), -1)
    chosen = candidate_regions(logits, candidates)
    return Evidence(boxes[chosen], pairs.take_along_dim(chosen[..., None], 1), looks[chosen], vectors)
