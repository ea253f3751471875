"""Vessels and surfaces, seen from above; the jar is side on, or it would look like a bowl."""

from stepgraph.starter.drawing.geometry import arc, oval, path, slab
from stepgraph.starter.drawing.sketch import CHARCOAL, STEEL, Sketch


def _basin(s: Sketch, rim: float, floor: float) -> None:
    s.part(oval(1), 0.1)
    s.hollow(oval(rim), -0.16)
    s.patch(oval((rim + floor) / 2) + 0.02 + 0.02j, -0.08)
    s.patch(oval(floor) + 0.03 + 0.03j, 0.04)
    s.line(arc(195, 255) * (1 + rim) / 2, 0.6, 0.025)


def bowl(s: Sketch) -> None:
    _basin(s, 0.88, 0.48)


def pan(s: Sketch) -> None:
    s.part(slab(0.25, 0.08) + 1.1, colour=STEEL)
    s.part(slab(0.42, 0.13, 0.12) + 1.56, colour=CHARCOAL)
    s.part(oval(0.05) + 1.84, colour=STEEL)
    _basin(s, 0.93, 0.76)


def pot(s: Sketch) -> None:
    for side in (1, -1):
        s.cord((arc(-100, 100) * 0.3 + 0.95) * side, 0.11, colour=CHARCOAL)
    _basin(s, 0.9, 0.66)


def cup(s: Sketch) -> None:
    s.part(slab(0.36, 0.17, 0.16) + 1.16, -0.04)
    s.line(path(1.08, 1.4) - 0.05j, 0.5, 0.04)
    _basin(s, 0.82, 0.56)


def plate(s: Sketch) -> None:
    s.part(oval(1), 0.1)
    s.line(arc(0, 360, 72) * 0.93, -0.2, 0.015)
    s.hollow(oval(0.8), -0.04)


def tray(s: Sketch) -> None:
    s.part(slab(1.16, 0.76, 0.12), 0.1)
    for x in (-1.08, 1.08):
        s.part(slab(0.03, 0.24) + x, -0.4)
    s.hollow(slab(1, 0.69, 0.08), -0.08)


def tin(s: Sketch) -> None:
    s.part(slab(1, 0.76, 0.14), 0.15)
    s.hollow(slab(0.93, 0.69, 0.1), -0.25)
    s.patch(slab(0.78, 0.54, 0.08), -0.05)
    for corner in (1 + 0.73j, 1 - 0.73j, -1 + 0.73j, -1 - 0.73j):
        s.line(path(0.73, 0.9) * corner, -0.35)


def board(s: Sketch) -> None:
    s.part(slab(0.25, 0.17, 0.15) + 1.1)
    s.part(oval(0.06) + 1.19, -0.55)
    s.part(slab(1, 0.72, 0.12))
    for row in range(-4, 5):
        s.line(path(-0.7 + s.vary(0.22), 0.02j, 0.7 + s.vary(0.22)) + 0.14j * row, -0.09)
    s.room = slab(0.94, 0.66, 0.1)


def jar(s: Sketch) -> None:
    s.part(slab(0.5, 0.2) - 0.7j, 0.4)
    s.part(slab(0.7, 0.8, 0.25) + 0.15j, 0.3)
    s.hollow(slab(0.6, 0.69, 0.2) + 0.18j, 0.1)
    s.line(path(-0.3j, 0.5j) - 0.65, 0.85, 0.03)
    s.part(slab(0.57, 0.12, 0.05) - 0.88j, colour=STEEL)
    for rib in range(-4, 5):
        s.line(path(-0.95j, -0.81j) + 0.115 * rib, -0.25, colour=STEEL)
