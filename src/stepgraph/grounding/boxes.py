"""Box geometry. Boxes are x1, y1, x2, y2."""

import numpy as np
from numpy.typing import ArrayLike

from stepgraph.procedure import Box

MIN_IOU = 0.5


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
