"""Box geometry. Boxes are x1, y1, x2, y2."""

import numpy as np
from numpy.typing import ArrayLike

from stepgraph.features.geometry import iou as iou
from stepgraph.procedure import Box, Entity

MIN_IOU = 0.5
MAX_BOXES = 4
SEPARATE = 0.2  # the IoU under which two boxes hold different objects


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
