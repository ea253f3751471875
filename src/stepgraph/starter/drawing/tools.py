"""Tools, lying along the x axis. The given colour goes on the part that most stands for the tool."""

from stepgraph.starter.drawing.geometry import arc, mirrored, oval, path, slab, smooth
from stepgraph.starter.drawing.sketch import CHARCOAL, CREAM, STEEL, WOOD, Colour, Sketch


def _handle(s: Sketch, end: float, ry: float, colour: Colour | None = None) -> None:
    s.part(slab((end + 1) / 2, ry, ry * 0.9) + (end - 1) / 2, colour=colour)
    s.line(path(-0.9, end - 0.1) - 0.4j * ry, 0.3, ry / 3, colour)


def knife(s: Sketch) -> None:
    edge = path(1 - 0.1j, 0.85 + 0.03j, 0.65 + 0.12j, 0.4 + 0.18j, 0.1 + 0.2j, -0.3 + 0.2j)
    s.part(path(-0.3 - 0.1j, *edge))
    s.patch(path(*(edge[1:] - 0.015j), *(edge[:0:-1] - 0.07j)), 0.55)
    _handle(s, -0.26, 0.1, CHARCOAL)
    for x in (-0.85, -0.63, -0.41):
        s.patch(oval(0.025) + x, 0, STEEL)


def spoon(s: Sketch) -> None:
    _handle(s, 0.45, 0.065)
    s.part(oval(0.35, 0.25) + 0.65)
    s.patch(oval(0.27, 0.18) + 0.66, -0.14)
    s.line(arc(20, 90) * 0.14 + 0.72, 0.45, 0.025)
    s.room = oval(0.31, 0.21) + 0.65


def whisk(s: Sketch) -> None:
    for spread in (0.1j, 0.25j, 0.38j):
        s.cord(smooth(mirrored(-0.3 + 0.02j, -0.1 + spread / 8, 0.7 + spread, 1 + spread / 2)), 0.028)
    _handle(s, -0.15, 0.085)


def spatula(s: Sketch) -> None:
    _handle(s, 0.35, 0.07)
    s.part(mirrored(0.2 + 0.06j, 0.38 + 0.24j, 0.96 + 0.29j, 1 + 0.25j))
    for y in (-0.14j, 0, 0.14j):
        s.patch(slab(0.2, 0.03) + 0.68 + y, -0.45)


def rolling_pin(s: Sketch) -> None:
    s.part(slab(1, 0.07, 0.07), -0.15)
    s.part(slab(0.64, 0.18, 0.06))
    s.line(path(-0.58, 0.58) - 0.08j, 0.35, 0.05)
    s.line(path(-0.6, 0.6) + 0.13j, -0.12, 0.05)


def grater(s: Sketch) -> None:
    s.cord(arc(90, 270) * 0.3 - 0.62, 0.12, colour=CHARCOAL)
    s.part(mirrored(-0.65 + 0.4j, 0.9 + 0.54j))
    s.part(slab(0.05, 0.56) + 0.9, -0.15)
    for x in range(-2, 4):
        for y in range(-2, 3):
            s.patch(oval(0.06, 0.04) + 0.22 * x + (0.16j + 0.008j * x) * y, -0.55)


def bottle(s: Sketch) -> None:
    body = (-1 + 0.2j, -1 + 0.35j, -0.8 + 0.35j, 0.1 + 0.35j, 0.3 + 0.33j)
    s.part(smooth(mirrored(*body, 0.45 + 0.12j, 0.85 + 0.12j, 0.9 + 0.12j)))
    s.line(path(-0.88, 0.15) - 0.23j, 0.5, 0.05)
    s.part(slab(0.27, 0.35) - 0.35, colour=CREAM)
    s.patch(oval(0.14, 0.2) - 0.35, -0.15)
    s.part(slab(0.1, 0.145) + 0.9, -0.45)


def scissors(s: Sketch) -> None:
    blade = path(-0.4 - 0.16j, -0.05 + 0.09j, 0.6 + 0.27j, 1 + 0.3j, -0.35 - 0.22j)
    for side in (1j, -1j):
        s.part(blade.real + side * blade.imag, colour=STEEL)
        s.hoop(0.22, 0.11, -0.58 - 0.3 * side)
    s.part(oval(0.04) - 0.03, colour=CHARCOAL)


def brush(s: Sketch) -> None:
    s.part(smooth(mirrored(-1.03 + 0.1j, -0.6 + 0.12j, 0.05j, 0.15 + 0.2j, 0.4 + 0.2j)))
    s.part(mirrored(0.5 + 0.19j, 1 + 0.24j), colour=WOOD)
    for hair in range(-3, 4):
        s.line(path(0.5 + 0.045j * hair, 0.98 + 0.06j * hair), -0.3, colour=WOOD)
    s.part(slab(0.14, 0.2) + 0.4, colour=STEEL)


def ruler(s: Sketch) -> None:
    s.part(slab(1, 0.16, 0.02))
    ink = -0.65 if sum(s.colour) > 250 else 0.7
    for tick in range(-15, 16):
        s.line(path(-0.15j, -0.06j if tick % 5 else 0.03j) + 0.06 * tick, ink)


def pencil(s: Sketch) -> None:
    s.part(slab(0.12, 0.075, 0.05) - 0.88, colour=(240, 150, 160))
    s.part(mirrored(0.7 + 0.075j, 1), colour=WOOD)
    s.part(mirrored(0.9 + 0.025j, 1), colour=CHARCOAL)
    s.part(slab(0.72, 0.075, 0.01) - 0.02)
    s.line(path(-0.72, 0.69), 0.3, 0.045)
    s.part(slab(0.06, 0.08, 0.01) - 0.78, colour=STEEL)


def glue(s: Sketch) -> None:
    for cap in (mirrored(0.55 + 0.11j, 1 + 0.025j), slab(0.12, 0.2) + 0.48):
        s.part(cap, colour=(240, 130, 40))
    s.part(slab(0.7, 0.38, 0.2) - 0.28)
    s.part(slab(0.36, 0.29, 0.06) - 0.32, colour=(70, 120, 200))
    s.patch(smooth(mirrored(-0.55 + 0.16j, -0.3 + 0.17j, 0)), 0, CREAM)


def tape(s: Sketch) -> None:
    s.part(path(-0.9j, *(1.25 - 0.9j + 0.07j * i + 0.06 * (i % 2) for i in range(6)), -0.55j), 0.25)
    s.hoop(0.72, 0.36)
    s.line(arc(190, 260) * 0.74, 0.5, 0.05)
    s.hoop(0.51, 0.08, colour=WOOD)


def hammer(s: Sketch) -> None:
    _handle(s, 0.8, 0.09, WOOD)
    s.part(path(0.62 - 0.3j, 0.88 - 0.3j, 0.9 + 0.14j, 0.8 + 0.4j, 0.55 + 0.58j, 0.64 + 0.3j, 0.6 + 0.1j))
    s.part(slab(0.17, 0.09) + 0.75 - 0.36j, 0.15)


def needle(s: Sketch) -> None:
    s.part(smooth(mirrored(-1 + 0.05j, -0.8 + 0.075j, -0.5 + 0.04j, 0.6 + 0.035j, 1.05)))
    s.patch(oval(0.1, 0.025) - 0.82, -0.7)
