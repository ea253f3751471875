"""Dividing convex regions and fitting objects into them, so that none can overlap or stick out.

A region is a cloud of the points inside it. One convex shape lies inside another when it reaches no
further in any direction, which makes fitting a matter of comparing two short arrays.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from stepgraph.starter.drawing.geometry import Points, spokes

DIRECTIONS = spokes(72)
ANY_ANGLE = range(72)
UPRIGHT = range(-3, 4)


def _along(points: Points) -> NDArray[np.float64]:
    """Return the projection of each point (a row) on each direction (a column)."""
    return np.asarray(np.outer(points, DIRECTIONS.conj()).real)


def region_within(outline: Points) -> Points:
    x, y = (np.linspace(axis.min(), axis.max(), 35) for axis in (outline.real, outline.imag))
    grid = np.add.outer(x, 1j * y).ravel()
    return np.asarray(grid[(_along(grid) <= _along(outline).max(0) + 1e-9).all(1)])


def share(region: Points, weights: Sequence[float], rng: Random) -> list[Points]:
    """Cut a region into a piece for each weight, always across its length so the pieces stay compact."""
    if len(weights) < 2:
        return [region for _ in weights]
    half = len(weights) // 2
    projections = _along(region)
    # The noise decides for a round region, which has no length.
    projections = projections[:, np.argmax(projections.std(0) * [rng.uniform(1, 1.04) for _ in DIRECTIONS])]
    cut = round(len(region) * sum(weights[:half]) / sum(weights))
    ordered = region[np.argsort(projections.round(6), kind="stable")]
    return share(ordered[:cut], weights[:half], rng) + share(ordered[cut:], weights[half:], rng)


def fit(outline: Points, region: Points, angles: range, slack: float, rng: Random) -> tuple[complex, complex]:
    """Return a `pose` and `at` that put `outline * pose + at` in the region.

    The scale is within `slack` of the largest that fits.
    """
    centre = outline.mean()
    reach = _along(outline - centre).max(0)
    projections = _along(region)
    clearance = projections.max(0) - projections
    sampled_angles = rng.sample(angles, min(len(angles), 12))
    scales = np.array([(clearance / np.roll(reach, angle)).min(1) for angle in sampled_angles])
    scale = scales.max() * (1 - slack)
    row, spot = rng.choice(np.argwhere(scales >= scale).tolist())
    pose = complex(scale * DIRECTIONS[sampled_angles[row]])
    return pose, complex(region[spot] - centre * pose)
