"""Reads a picture line, such as `pot=pot silver; leeks=slices yellowgreen in pot`."""

import re
from dataclasses import dataclass

from PIL import ImageColor

from stepgraph.starter.drawing.shapes import SHAPES

# Beyond these limits the objects come out too small to tell apart.
MAX_OBJECTS = 7
MAX_SIDE_BY_SIDE = 4
MAX_NESTING = 3

_OBJECT = re.compile(r"([a-z0-9-]+)\s*=\s*(\S+)\s+(\S+)(?:\s+(?:in|on)\s+(\S+))?")


@dataclass(frozen=True)
class Thing:
    name: str
    shape: str
    colour: str
    parent: str | None = None


Scene = tuple[Thing, ...]


def parse_scene(line: str) -> Scene:
    """Parse the text after the `|`. Raises ValueError, with the cause, if it cannot be drawn."""
    things = tuple(_parse_thing(part.strip()) for part in line.split(";") if part.strip())
    if not things:
        raise ValueError("the picture has no objects")
    if len(things) > MAX_OBJECTS:
        raise ValueError(f"too many objects: {len(things)}, at most {MAX_OBJECTS}")
    nesting: dict[str | None, int] = {None: -1}
    for thing in things:
        if thing.name in nesting:
            raise ValueError(f"repeated name {thing.name!r}")
        if thing.parent not in nesting:
            raise ValueError(f"unknown parent {thing.parent!r}: it must be listed before {thing.name!r}")
        nesting[thing.name] = nesting[thing.parent] + 1
        if nesting[thing.name] > MAX_NESTING:
            raise ValueError(f"{thing.name!r} is nested more than {MAX_NESTING} deep")
        if (count := sum(other.parent == thing.parent for other in things)) > MAX_SIDE_BY_SIDE:
            place = f"in {thing.parent!r}" if thing.parent else "on the table"
            raise ValueError(f"too many objects {place}: {count}, at most {MAX_SIDE_BY_SIDE}")
    return things


def _parse_thing(text: str) -> Thing:
    match = _OBJECT.fullmatch(text)
    if not match:
        raise ValueError(f"cannot read {text!r}: expected NAME=SHAPE COLOUR, then optionally 'in OTHER'")
    thing = Thing(*match.groups())
    if thing.shape not in SHAPES:
        raise ValueError(f"unknown shape {thing.shape!r}")
    if thing.colour not in ImageColor.colormap:
        raise ValueError(f"unknown colour {thing.colour!r}")
    return thing
