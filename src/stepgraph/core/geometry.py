"""Boxes as arrays, with rows of x1, y1, x2, y2."""

import numpy as np
from numpy.typing import ArrayLike

MIN_IOU = 0.5  # A box is correct when its IoU with a gold box is above this.
MIN_SIDE = 0.0002  # A box must keep a positive area when it is rounded to four places.


def iou(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Return the intersection over union of every pair, with shape (len(first), len(second))."""
    a, b = np.asarray(first, float).reshape(-1, 1, 4), np.asarray(second, float).reshape(1, -1, 4)
    intersection = (
        (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(-1)
    )
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return np.asarray(intersection / (areas - intersection))


def matches(candidates: ArrayLike, gold: ArrayLike) -> np.ndarray:
    """Return whether each candidate counts as one of the gold boxes."""
    return np.asarray((iou(candidates, gold) > MIN_IOU).any(1))


def with_area(boxes: np.ndarray) -> np.ndarray:
    """Clip boxes, given as fractions, to the image, and widen any that clipping flattens against an edge."""
    corner = boxes[:, :2].clip(0, 1 - MIN_SIDE)
    return np.hstack([corner, boxes[:, 2:].clip(corner + MIN_SIDE, 1)]).astype(np.float32)
