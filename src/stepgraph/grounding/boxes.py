"""Box geometry. Boxes are x1, y1, x2, y2."""

import numpy as np
from numpy.typing import ArrayLike

from stepgraph.procedure import Box, Entity

MIN_IOU = 0.5
MAX_BOXES = 4
SEPARATE = 0.2  # the IoU under which two boxes hold different objects


def iou(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union of every pair, as (first, second)."""
    a, b = np.asarray(first, float).reshape(-1, 1, 4), np.asarray(second, float).reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return np.asarray(shared / (areas - shared))


def matches(candidates: ArrayLike, gold: list[Box]) -> np.ndarray:
    """For each candidate, whether it counts as one of the gold boxes."""
    return np.asarray((iou(candidates, gold) > MIN_IOU).any(1))


def to_box(values: np.ndarray) -> Box:
    x1, y1, x2, y2 = (round(float(value), 4) for value in values)
    return x1, y1, x2, y2


def separate_regions(boxes: np.ndarray, chances: np.ndarray) -> list[int]:
    """The likeliest region, then any other over 0.5 that is a separate object."""
    best, *others = np.argsort(-chances, kind="stable").tolist()
    chosen = [best]
    for region in others:
        if (
            len(chosen) < MAX_BOXES
            and chances[region] > 0.5
            and iou(boxes[region], boxes[chosen]).max() < SEPARATE
        ):
            chosen.append(region)
    return chosen


def merged(boxes: np.ndarray, chances: np.ndarray, chosen: list[int]) -> np.ndarray:
    """Each chosen box, averaged with the likely ones that nearly match it."""
    weights = (iou(boxes[chosen], boxes) > MIN_IOU) * (chances.astype(float) ** 2 + 1e-12)
    return np.asarray(weights @ boxes / weights.sum(1, keepdims=True))


def give_boxes(entity: Entity, boxes: np.ndarray, chances: np.ndarray) -> None:
    entity.boxes = [to_box(box) for box in boxes]
    entity.box_scores = [round(float(chance), 3) for chance in chances]
