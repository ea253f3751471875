"""Turns a scene into an image and the box of each object in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from PIL import Image, ImageFilter, ImageOps

from stepgraph.starter.drawing.geometry import Points, slab
from stepgraph.starter.drawing.layout import ANY_ANGLE, UPRIGHT, fit, region_within, share
from stepgraph.starter.drawing.scene import Scene, Thing
from stepgraph.starter.drawing.shapes import SHAPES, VESSELS
from stepgraph.starter.drawing.sketch import Sketch, pigment
from stepgraph.starter.drawing.table import HEIGHT, WIDTH, table_top

Box = tuple[float, float, float, float]

MARGIN = 8


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    boxes: dict[str, Box]  # x1, y1, x2, y2 as fractions of the image


@dataclass(frozen=True)
class Layer:
    thing: Thing
    sprite: Image.Image
    corner: tuple[int, int]


def draw(scene: Scene, setting: str, shot: int) -> Picture:
    """Draw a scene. `setting` chooses the table top; with `shot`, it also chooses the layout."""
    image = table_top(setting).copy()
    boxes = {}
    for layer in layers(scene, setting, shot):
        _cast_shadow(image, layer)
        image.paste(layer.sprite, layer.corner, layer.sprite)
        boxes[layer.thing.name] = _measure(layer)
    return Picture(image, {thing.name: boxes[thing.name] for thing in scene})


def layers(scene: Scene, setting: str, shot: int) -> Iterator[Layer]:
    """Yield each object painted on its own layer, parents before their contents."""
    table = slab(WIDTH / 2 - MARGIN, HEIGHT / 2 - MARGIN)
    rng = Random(f"layout/{setting}/{shot}")
    return _arrange(scene, None, table, (1, complex(WIDTH, HEIGHT) / 2), rng)


def _arrange(
    scene: Scene, parent: Thing | None, room: Points, place: tuple[complex, complex], rng: Random
) -> Iterator[Layer]:
    """Paint what is in `parent`, whose `room` is an outline in its own frame, put at `place`."""
    things = _contents(scene, parent)
    if not things:
        return
    rng.shuffle(things)
    region = region_within(room) * place[0] + place[1]
    pieces = share(region, [_bulk(scene, thing) for thing in things], rng)
    for thing, piece in zip(things, pieces, strict=True):
        poured = parent and parent.shape in VESSELS and thing.shape == "liquid" and len(things) == 1
        sketch = Sketch(pigment(thing.colour), rng, mould=room * 0.93 if poured else None)
        SHAPES[thing.shape](sketch)
        angles = UPRIGHT if thing.shape == "jar" else ANY_ANGLE
        slack = rng.uniform(0.02, 0.06 if parent else 0.16)
        spot = place if poured else fit(sketch.points(), piece, angles, slack, rng)
        yield Layer(thing, *sketch.paint(*spot))
        yield from _arrange(scene, thing, sketch.inside(), spot, rng)


def _contents(scene: Scene, parent: Thing | None) -> list[Thing]:
    return [thing for thing in scene if thing.parent == (parent.name if parent else None)]


def _bulk(scene: Scene, thing: Thing) -> float:
    """Return an object's weight when space is divided. The more it holds, the more it needs."""
    base_weight = 1.5 if thing.shape in VESSELS else 1
    return base_weight + 0.7 * sum(_bulk(scene, content) for content in _contents(scene, thing))


def _cast_shadow(image: Image.Image, layer: Layer) -> None:
    drop = 1 if layer.thing.parent else 4
    pad = 3 * drop + 3
    mask = ImageOps.expand(layer.sprite.getchannel("A").point(lambda alpha: alpha * 0.35), pad)
    x, y = (edge - pad + drop for edge in layer.corner)
    image.paste((30, 22, 20), (x, y), mask.filter(ImageFilter.GaussianBlur(drop + 1)))


def _measure(layer: Layer) -> Box:
    left, top, right, bottom = layer.sprite.getbbox() or (0, 0, *layer.sprite.size)
    x, y = layer.corner
    return (
        round((x + left) / WIDTH, 3),
        round((y + top) / HEIGHT, 3),
        round((x + right) / WIDTH, 3),
        round((y + bottom) / HEIGHT, 3),
    )
