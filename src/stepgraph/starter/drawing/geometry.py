"""Outlines as arrays of complex points, so that `outline * a + b` turns, scales and moves one."""

import cmath
from random import Random

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]


def turn(degrees: float) -> complex:
    return cmath.rect(1, degrees * cmath.pi / 180)


def path(*points: complex) -> Points:
    return np.array(points, dtype=np.complex128)


def arc(start: float, end: float, count: int = 20) -> Points:
    """Return part of the unit circle. Angles are in degrees, clockwise because y points down."""
    return np.asarray(np.exp(1j * np.radians(np.linspace(start, end, count))), dtype=np.complex128)


def spokes(count: int) -> Points:
    return arc(0, 360, count + 1)[:-1]


def oval(rx: float, ry: float | None = None) -> Points:
    circle = spokes(72 if rx > 0.3 else 18)
    return np.asarray(circle.real * rx + 1j * circle.imag * (ry or rx), dtype=np.complex128)


def slab(rx: float, ry: float, corner: float = 0.03) -> Points:
    """Return a rectangle with round corners, reaching rx and ry from the origin."""
    corner_centre = complex(rx - corner, ry - corner)
    centres = (corner_centre, -corner_centre.conjugate(), -corner_centre, corner_centre.conjugate())
    return np.concatenate([centre + corner * arc(90 * i, 90 * i + 90, 6) for i, centre in enumerate(centres)])


def mirrored(*half: complex) -> Points:
    """Return a whole outline, given the half of it on one side of the x axis."""
    return path(*half, *(point.conjugate() for point in reversed(half)))


def smooth(outline: Points) -> Points:
    """Round off a closed outline by cutting its corners three times."""
    for _ in range(3):
        step = (np.roll(outline, -1) - outline) / 4
        outline = np.column_stack([outline + step, outline + 3 * step]).ravel()
    return outline


def blob(rng: Random, wobble: float) -> Points:
    return smooth(path(*(point * rng.uniform(1 - wobble, 1 + wobble) for point in spokes(10))))


def scatter(rng: Random, count: int) -> Points:
    """Return points that cover the unit disc evenly, like a sunflower's seeds, from the rim inwards."""
    spots = (((i + 0.4) / count) ** 0.5 * turn(137.5 * i + rng.uniform(-6, 6)) for i in range(count))
    return path(*spots)[::-1]
