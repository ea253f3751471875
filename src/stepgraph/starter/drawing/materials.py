"""Foods and craft materials. Each is generic enough for its colour to say what it is."""

import numpy as np

from stepgraph.starter.drawing.geometry import (
    Points,
    arc,
    blob,
    mirrored,
    oval,
    path,
    scatter,
    slab,
    smooth,
    spokes,
    turn,
)
from stepgraph.starter.drawing.sketch import Sketch


def _dome(s: Sketch, outline: Points, at: complex = 0) -> None:
    """Sketch a rounded body with a dark rim, a lit top and a glint."""
    offset = abs(outline).min() * (-1 - 1j)
    s.part(outline + at, -0.1)
    s.patch(outline * 0.86 + offset * 0.06 + at, 0.03)
    s.patch(outline * 0.16 + offset * 0.38 + at, 0.45)


def _wave(s: Sketch, height: float, length: float) -> Points:
    x = np.linspace(-1, 1, 40)
    return path(*(x + 1j * height * np.sin(x * length + s.vary(3))))


def round_(s: Sketch) -> None:
    _dome(s, blob(s.rng, 0.03))
    s.patch(spokes(10) * np.tile([0.16, 0.06], 5) + 0.1, -0.45)


def long(s: Sketch) -> None:
    for at in (-0.22j, 0.1 + 0.22j):
        body = smooth(mirrored(-1 + 0.17j, -0.75 + 0.22j, 0.3 + 0.18j, 1 + 0.1j))
        s.part(body + at, s.vary(0.06))
        s.line(path(-0.8 - 0.09j, 0.6 - 0.06j) + at, 0.35, 0.04)
        for x in (-0.55, -0.1, 0.35):
            s.line(path(0.02j, 0.03 + 0.14j) + x + at, -0.25)


def egg(s: Sketch) -> None:
    outline = oval(1, 0.74)
    _dome(s, outline - 0.16j * outline.real * outline.imag)


def slices(s: Sketch) -> None:
    for at in scatter(s.rng, 9):
        s.part(oval(0.44) + at * 0.85, -0.08)
        s.patch(oval(0.36) + at * 0.85, 0.35)
        s.line(arc(0, 360) * 0.22 + at * 0.85, 0)
        s.patch(oval(0.08) + at * 0.85, 0.1)


def cubes(s: Sketch) -> None:
    for at in scatter(s.rng, 13):
        spin = s.spin()
        s.part(slab(0.22, 0.22, 0.05) * spin + at, -0.12)
        s.patch(slab(0.16, 0.16) * spin + at - 0.03 - 0.03j, 0.12 + s.vary())


def shreds(s: Sketch) -> None:
    for at in scatter(s.rng, 60):
        s.cord((arc(-30, 30, 6) - 1) * 0.5 * s.spin() + at * 0.8, 0.08, s.vary())


def powder(s: Sketch) -> None:
    heap = blob(s.rng, 0.12)
    s.part(heap * 0.9, -0.06)
    s.patch(heap * 0.66 - 0.05 - 0.05j, 0.04)
    s.patch(heap * 0.34 - 0.1 - 0.1j, 0.2)
    for at in scatter(s.rng, 80):
        s.patch(spokes(5) * 0.022 + at, s.rng.choice((-0.25, -0.15, 0.3)))


def liquid(s: Sketch) -> None:
    outline = blob(s.rng, 0.18) if s.mould is None else s.mould
    centre, size = outline.mean(), np.ptp(outline.imag) / 2
    s.part(outline, -0.07)
    s.patch((outline - centre) * 0.92 + centre, 0.03)
    for start, radius in ((195, 0.72), (210, 0.56), (20, 0.6)):
        s.line(arc(start, start + 45) * radius * size + centre, 0.4, 0.03)
    for at in scatter(s.rng, 4):
        s.line((arc(0, 360) * 0.04 + at * 0.55 * s.spin()) * size + centre, 0.3)


def dough(s: Sketch) -> None:
    outline = blob(s.rng, 0.1)
    s.part(outline, -0.07)
    s.patch(outline * 0.86 - 0.05 - 0.05j, 0.08)
    for at in scatter(s.rng, 4):
        s.line(arc(0, 70) * 0.4 * s.spin() + at * 0.35, -0.16, 0.025)


def block(s: Sketch) -> None:
    s.part(slab(0.9, 0.62, 0.07), -0.18)
    s.hollow(slab(0.83, 0.53, 0.06) - 0.07 - 0.09j, 0.05)
    s.line(path(-0.78, 0.1) - 0.51j, 0.45, 0.04)


def leaves(s: Sketch) -> None:
    leaf = smooth(mirrored(-0.5, -0.25 + 0.3j, 0.15 + 0.24j, 0.55))
    for at in scatter(s.rng, 9):
        pose = at / abs(at) * turn(s.vary(40))
        s.part(leaf * pose + at * 0.7, s.vary(0.16))
        s.line(path(-0.45, 0.4) * pose + at * 0.7, 0.35)
        for x in (-0.25, 0):
            s.line((mirrored(0.15 + 0.14j, 0) + x) * pose + at * 0.7, 0.3)


def noodles(s: Sketch) -> None:
    for at in scatter(s.rng, 26):
        s.cord(arc(0, 230, 24) * (0.45 + s.vary()) * s.spin() + at * 0.55, 0.085, s.vary(0.08))


def discs(s: Sketch) -> None:
    for at in spokes(4) * 0.62:
        s.part(oval(0.42) + at, -0.1)
        s.patch(oval(0.34) + at - 0.015 - 0.015j, 0.06)
        for dent in spokes(4) * 0.13 * s.spin():
            s.patch(oval(0.03) + at + dent, -0.3)


def sheet(s: Sketch) -> None:
    s.part(path(-1 - 0.75j, 0.78 - 0.75j, 1 - 0.53j, 1 + 0.75j, -1 + 0.75j))
    s.part(path(0.78 - 0.75j, 1 - 0.53j, 0.78 - 0.53j), -0.12)
    s.room = slab(0.88, 0.64, 0.2)


def folded(s: Sketch) -> None:
    s.part(path(-0.9 - 0.55j, 0.8 - 0.75j, 0.95 + 0.4j, -0.9 + 0.6j), -0.16)
    s.part(path(-0.9 - 0.55j, 0.75 - 0.5j, 0.75 + 0.65j, -0.9 + 0.6j))
    s.part(path(-0.9 - 0.55j, -0.05 + 0.62j, -0.9 + 0.6j), 0.18)


def strips(s: Sketch) -> None:
    for row in range(-2, 3):
        s.part(slab(0.9, 0.11, 0.02) * turn(s.vary(4)) + 0.3j * row + s.vary(), s.vary())


def triangle(s: Sketch) -> None:
    corners = spokes(3)
    s.part(corners)
    s.part(path(1, corners[1], -0.5), -0.1)


def star(s: Sketch) -> None:
    corners = spokes(10) * np.tile([1, 0.48], 5)
    s.part(corners, 0.08)
    for tip, notch in corners.reshape(5, 2):
        s.patch(path(0, tip, notch) * 0.96, -0.12)


def ring(s: Sketch) -> None:
    s.hoop(0.83, 0.34)
    s.line(arc(190, 265) * 0.85, 0.45, 0.06)
    s.line(arc(-10, 110) * 0.92, -0.14, 0.07)
    s.room = oval(1)


def string(s: Sketch) -> None:
    along = np.linspace(0, 1, 130)
    loops = arc(90, 1170, 130) * (0.42 + s.vary(0.06)) + 1.5 * along - 0.75 + 0.2j * np.sin(along * 5)
    # The string is drawn in pieces, so that each loop passes over the one before.
    for start in range(0, 120, 16):
        s.cord(loops[start : start + 18], 0.07)


def beads(s: Sketch) -> None:
    for at in scatter(s.rng, 22):
        _dome(s, oval(0.17), at)


def sticks(s: Sketch) -> None:
    for row in (-2, 1, -1, 2, 0):
        s.part(slab(1, 0.055, 0.05) * turn(2 * row + s.vary(4)) + 0.19j * row + s.vary(), s.vary())


def tube(s: Sketch) -> None:
    s.part(slab(0.95, 0.34, 0.13))
    s.line(path(-0.85, 0.8) - 0.17j, 0.35, 0.08)
    s.line(path(-0.85, 0.8) + 0.25j, -0.14, 0.09)
    s.part(oval(0.15, 0.34) + 0.88, 0.15)
    s.patch(oval(0.1, 0.27) + 0.88, -0.45)


def cloth(s: Sketch) -> None:
    outline = np.concatenate([_wave(s, 0.03, 5) + 0.8j, _wave(s, 0.03, 5)[::-1] - 0.8j])
    s.part(outline)
    for stitch in (outline * 0.9).reshape(-1, 2):
        s.line(stitch, -0.35)
    for row in (-0.4j, 0, 0.4j):
        s.line(_wave(s, 0.05, 3) * 0.8 + row, -0.09, 0.04)
