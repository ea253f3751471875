"""One object as a list of coloured marks, which can be measured and placed before it is painted."""

from dataclasses import dataclass, field
from random import Random

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from stepgraph.starter.drawing.geometry import Points, arc, turn

Colour = tuple[int, ...]

STEEL = (200, 206, 212)
WOOD = (222, 184, 135)
CHARCOAL = (58, 58, 64)
CREAM = (250, 246, 235)

SUPERSAMPLING = 3
EDGE_PIXELS = 1.4


def pigment(name: str) -> Colour:
    """Return a CSS colour as RGB, softened so that even black has room for shading."""
    return tuple(round(34 + value * 0.86) for value in ImageColor.getrgb(name))


def shade(colour: Colour, amount: float) -> Colour:
    """Mix in white (a positive amount) or black (a negative one)."""
    target = 255 if amount > 0 else 0
    return tuple(round(value + (target - value) * abs(amount)) for value in colour)


def edge_of(colour: Colour) -> Colour:
    """Return an outline colour that keeps white on white, and black on black, visible."""
    return shade(colour, 0.3 if max(colour) < 48 else -0.38)


@dataclass(frozen=True)
class Mark:
    points: Points
    fill: Colour | None
    edge: Colour | None
    width: float = 0


@dataclass
class Sketch:
    """Marks within about 1 of the origin. A `tone` lightens or darkens the object's own colour."""

    colour: Colour
    rng: Random
    marks: list[Mark] = field(default_factory=list)
    room: Points | None = None  # the outline that holds its contents, if it has an inside
    mould: Points | None = None  # the outline that a liquid takes from its vessel

    def part(self, outline: Points, tone: float = 0, colour: Colour | None = None) -> None:
        fill = shade(colour or self.colour, tone)
        self.marks.append(Mark(np.append(outline, outline[0]), fill, edge_of(fill)))

    def patch(self, outline: Points, tone: float, colour: Colour | None = None) -> None:
        """Add a filled shape without an edge, for highlights and shading."""
        self.marks.append(Mark(outline, shade(colour or self.colour, tone), None))

    def line(self, points: Points, tone: float, width: float = 0, colour: Colour | None = None) -> None:
        self.marks.append(Mark(points, None, shade(colour or self.colour, tone), width))

    def cord(self, points: Points, width: float, tone: float = 0, colour: Colour | None = None) -> None:
        """Add a thick line with an edge."""
        along = np.gradient(points)
        side = 0.5j * width * along / abs(along)
        self.part(np.concatenate([points + side, (points - side)[::-1]]), tone, colour)

    def hoop(self, radius: float, width: float, at: complex = 0, colour: Colour | None = None) -> None:
        """Add a circular cord with no seam."""
        outer, inner = (arc(0, 360, 72) * (radius + side * width / 2) + at for side in (1, -1))
        self.patch(np.concatenate([outer, inner[::-1]]), 0, colour)
        self.marks += [Mark(rim, None, edge_of(colour or self.colour)) for rim in (outer, inner)]

    def hollow(self, outline: Points, tone: float, colour: Colour | None = None) -> None:
        """Add a part that holds the object's contents."""
        self.part(outline, tone, colour)
        self.room = outline

    def spin(self) -> complex:
        return turn(self.rng.uniform(0, 360))

    def vary(self, spread: float = 0.12) -> float:
        return self.rng.uniform(-spread, spread)

    def points(self) -> Points:
        return np.concatenate([mark.points for mark in self.marks])

    def inside(self) -> Points:
        """Return the area for its contents: its `room`, or else its shape shrunk to show its edge."""
        if self.room is not None:
            return self.room
        points = self.points()
        return np.asarray(0.78 * points + 0.22 * points.mean())

    def paint(self, pose: complex, at: complex) -> tuple[Image.Image, tuple[int, int]]:
        """Return an RGBA sprite of the marks at `points * pose + at`, and its top left corner's position."""
        placed = self.points() * pose + at
        left, top = int(placed.real.min()) - 3, int(placed.imag.min()) - 3
        width, height = int(placed.real.max()) + 4 - left, int(placed.imag.max()) + 4 - top
        sprite = Image.new("RGBA", (width * SUPERSAMPLING, height * SUPERSAMPLING))
        pen = ImageDraw.Draw(sprite)
        hairline = min(EDGE_PIXELS, 0.6 + abs(pose) / 120)  # A full-width edge would swamp a small object.
        for mark in self.marks:
            pixels = (mark.points * pose + at - complex(left, top)) * SUPERSAMPLING
            xy = pixels.view(np.float64).tolist()
            if mark.fill:
                pen.polygon(xy, mark.fill)
            if mark.edge:
                pen.line(xy, mark.edge, round(max(mark.width * abs(pose), hairline) * SUPERSAMPLING))
        return sprite.reduce(SUPERSAMPLING), (left, top)
