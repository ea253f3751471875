"""Features of a step's entities, computed from the detector's cached regions. No image is read again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stepgraph.core.geometry import MIN_IOU, iou
from stepgraph.core.words import content_words, stem
from stepgraph.encoders.back_ends.owlvit import back_end as owlvit
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import siglip_texts
from stepgraph.encoders.table import ImageFeatures
from stepgraph.tasks.grounding.methods.ranker.history import HISTORY_SIZE

# Both names and regions are described by their similarity to these.
KINDS = (
    *("food", "a vegetable", "meat", "dough", "a liquid", "a powder"),
    *("a bowl", "a pan", "a pot", "a plate", "a board", "a bottle", "a package"),
    *("a knife", "a spoon", "a tool", "an appliance", "a hand", "a table"),
)
OWLVIT_SIZE = owlvit.OwlVitBackEnd.region_size


class Sources(NamedTuple):
    """How many candidates an entity has, and what is known of them besides the detector's view."""

    candidates: int
    history: bool = False
    siglip: bool = False

    @property
    def pair_size(self) -> int:
        """Return the number of columns that `evidence` lists."""
        return 27 + 2 * len(KINDS) + HISTORY_SIZE * self.history + 4 * self.siglip


class Shot(NamedTuple):
    """A photo, and the names of its step's entities."""

    image: ImageFeatures
    names: Sequence[str]
    history: Tensor  # a row for each name


class Evidence(NamedTuple):
    """The features of each entity, a row each. All but `names` have a column for each candidate."""

    boxes: Tensor
    pairs: Tensor  # the first two numbers are the detector's logit, and how far that is behind the best
    embeddings: Tensor
    names: Tensor


def candidate_regions(logits: Tensor, count: int) -> Tensor:
    return logits.argsort(dim=-1, descending=True, stable=True)[..., :count]


def name_logits(names: Sequence[str], image: ImageFeatures) -> Tensor:
    return torch.from_numpy(owlvit.name_logits(names, image.features))


def head(name: str) -> str:
    """Return the last word that may name a thing: "oil" of "olive oil"."""
    return (content_words(name) or [name])[-1]


def _region_embeddings(image: ImageFeatures) -> Tensor:
    return F.normalize(torch.tensor(image.features[:, : OWLVIT_SIZE - 1]).float())


def _overlaps(first: ImageFeatures, second: ImageFeatures) -> Tensor:
    return torch.from_numpy(iou(first.boxes, second.boxes)).float()


def _gap_to_best(logits: Tensor) -> Tensor:
    return (logits - logits.amax(-1, keepdim=True)).clamp(min=-6) / 2


def _standardise(values: Tensor) -> Tensor:
    return F.layer_norm(values, values.shape[-1:])


def _region_features(image: ImageFeatures, same_box: Tensor) -> list[Tensor]:
    boxes, objectness = torch.tensor(image.boxes), torch.tensor(image.scores).logit(1e-4)
    sides = boxes[:, 2:] - boxes[:, :2]
    return [
        objectness / 2 + 2,
        _gap_to_best(objectness),
        objectness.softmax(0) @ same_box * 3,
        same_box.sum(0).log(),
        *(sides.T * 2),
        sides.prod(1).log() / 2 + 1,
        ((boxes[:, 2:] + boxes[:, :2]) / 2 - 0.5).norm(dim=1) * 4 - 1,
        ((boxes < 0.02) | (boxes > 0.98)).sum(1) / 2,
    ]


def _nesting(image: ImageFeatures, weights: Tensor, rivals: Tensor) -> list[Tensor]:
    """Return how much of the entity, and of the step's other entities, is inside or around each box.

    This helps because vessels hold food.
    """
    boxes = torch.tensor(image.boxes)
    areas, overlaps = (boxes[:, 2:] - boxes[:, :2]).prod(1), _overlaps(image, image)
    intersections = overlaps * (areas[:, None] + areas) / (1 + overlaps)
    within = ((intersections / areas[:, None] > 0.8) & (overlaps <= MIN_IOU)).float()  # row lies in column
    others = rivals @ weights / rivals.sum(1, keepdim=True).clamp(min=1)
    return [3 * mass @ relation for mass in (weights, others) for relation in (within, within.T)]


def _previous_photo_features(shot: Shot, previous: Shot | None) -> list[Tensor]:
    """Compare each region with where the previous photo had this name, and with that photo as a whole."""
    if previous is None:
        return [torch.zeros(1)] * 4
    weights = (2 * name_logits(shot.names, previous.image)).softmax(1)
    similarity = _region_embeddings(previous.image) @ _region_embeddings(shot.image).T
    overlaps = _overlaps(previous.image, shot.image)
    previous_stems = {stem(head(name)) for name in previous.names}
    named_before = torch.tensor([[float(stem(head(name)) in previous_stems)] for name in shot.names])
    return [
        _standardise(weights @ similarity) / 2,
        3 * weights @ overlaps,
        _standardise(similarity.amax(0)) / 2,
        named_before,
    ]


def siglip_names(names: Sequence[str]) -> list[np.ndarray]:
    return list(siglip_texts([f"a photo of {name.lower()}." for name in names], FeatureSettings()))


def _siglip_features(shot: Shot, regions: Tensor) -> Tensor:
    """Return how well each name suits each of its candidates, by SigLIP, and how well it suits them all."""
    names = np.stack(siglip_names(shot.names))
    cosines = torch.from_numpy(names @ shot.image.features[:, OWLVIT_SIZE:].astype(np.float32).T)
    fits = 20 * cosines.take_along_dim(regions, 1)
    best = fits.amax(1, keepdim=True)
    return torch.stack(torch.broadcast_tensors(fits, fits - best, best, fits.mean(1, keepdim=True)), -1)


def evidence(shot: Shot, previous: Shot | None, sources: Sources) -> Evidence:
    image, names, history = shot
    heads = [head(name) for name in names]
    logits, kind_logits = name_logits(names, image), name_logits(KINDS, image)
    vectors, kinds = (torch.from_numpy(owlvit.name_vectors(texts)[:, :-1]) for texts in (names, KINDS))
    boxes, embeddings = torch.tensor(image.boxes), _region_embeddings(image)
    same_box = (_overlaps(image, image) > MIN_IOU).float()
    weights = (2 * logits).softmax(1)
    rivals = torch.tensor([[stem(word) != stem(other) for other in heads] for word in heads])
    best_rival = torch.stack(
        [logits[is_rival].amax(0) if is_rival.any() else logits[n] - 2 for n, is_rival in enumerate(rivals)]
    )
    name_kinds, region_kinds = _standardise(vectors @ kinds.T), _standardise(kind_logits.T)

    columns = [
        logits / 2 + 2,
        _gap_to_best(logits),
        logits.amax(1, keepdim=True) / 2 + 2,
        _gap_to_best(name_logits(heads, image)),
        _standardise(vectors @ embeddings.T) / 2,
        3 * weights @ same_box,  # the votes of the boxes that would count as this one
        3 * logits.softmax(1) @ same_box,
        (logits - best_rival).clamp(-4, 4) / 2,
        (logits - kind_logits.amax(0)).clamp(-4, 4) / 2,
        name_kinds @ region_kinds.T / len(KINDS) * 2,
        *_region_features(image, same_box),
        *_nesting(image, weights, rivals.float()),
        *_previous_photo_features(shot, previous),
        *(region_kinds.T / 2),
        *(name_kinds.T[..., None] / 2),
        *(history.T[..., None] if sources.history else ()),
    ]
    regions = candidate_regions(logits, sources.candidates)
    pairs = torch.stack(torch.broadcast_tensors(*columns), -1).take_along_dim(regions[..., None], 1)
    if sources.siglip:
        pairs = torch.cat([pairs, _siglip_features(shot, regions)], -1)
    return Evidence(boxes[regions], pairs, embeddings[regions], vectors)
