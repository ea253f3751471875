"""Boxes as arrays, with rows of x1, y1, x2, y2."""

import numpy as np
from numpy.typing import ArrayLike

MIN_IOU = 0.5  # a box is right when it overlaps a gold box by more than this
MIN_SIDE = 0.0002  # a box must keep an area when it is rounded to four places


def iou(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union of every pair, as (first, second)."""
    a, b = np.asarray(first, float).reshape(-1, 1, 4), np.asarray(second, float).reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return np.asarray(shared / (areas - shared))


def matches(candidates: ArrayLike, gold: ArrayLike) -> np.ndarray:
    """Return whether each candidate counts as one of the gold boxes."""
    return np.asarray((iou(candidates, gold) > MIN_IOU).any(1))


def with_area(boxes: np.ndarray) -> np.ndarray:
    """Boxes in fractions. Clipping can flatten one against an edge, and this gives it an area again."""
    corner = boxes[:, :2].clip(0, 1 - MIN_SIDE)
    return np.hstack([corner, boxes[:, 2:].clip(corner + MIN_SIDE, 1)]).astype(np.float32)
