"""Box geometry. Boxes are x1, y1, x2, y2."""

import numpy as np

from stepgraph.core.geometry import MIN_IOU, iou
from stepgraph.core.procedure import Box, Entity

MAX_BOXES = 4
SEPARATE = 0.2  # the IoU under which two boxes hold different objects


def to_box(values: np.ndarray) -> Box:
    x1, y1, x2, y2 = (round(float(value), 4) for value in values)
    return x1, y1, x2, y2


def separate_regions(boxes: np.ndarray, probabilities: np.ndarray) -> list[int]:
    """Return the likeliest region, then any other over 0.5 that is a separate object."""
    best, *others = np.argsort(-probabilities, kind="stable").tolist()
    chosen = [best]
    for region in others:
        if (
            len(chosen) < MAX_BOXES
            and probabilities[region] > 0.5
            and iou(boxes[region], boxes[chosen]).max() < SEPARATE
        ):
            chosen.append(region)
    return chosen


def merged(boxes: np.ndarray, probabilities: np.ndarray, chosen: list[int]) -> np.ndarray:
    """Return each chosen box, averaged with the likely ones that nearly match it."""
    weights = (iou(boxes[chosen], boxes) > MIN_IOU) * (probabilities.astype(float) ** 2 + 1e-12)
    return np.asarray(weights @ boxes / weights.sum(1, keepdims=True))


def give_boxes(entity: Entity, boxes: np.ndarray, probabilities: np.ndarray) -> None:
    entity.boxes = [to_box(box) for box in boxes]
    entity.box_scores = [round(float(probability), 3) for probability in probabilities]
