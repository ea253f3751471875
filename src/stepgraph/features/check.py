"""A look at what VinVL and GLIP find in one photo, which shows whether their weights work."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from stepgraph.console import say
from stepgraph.errors import StepgraphError
from stepgraph.features.regions import GLIP_NAMES, Describer, device
from stepgraph.features.settings import Checkpoint
from stepgraph.storage.files import replacing
from stepgraph.storage.images import open_image

SHOWN = 6
PANEL = 800
LINE = 26  # pixels
COLOURS = ("#e6194b", "#0f8a3c", "#2f55d4", "#c75b00", "#911eb4", "#007f86")


class Found(NamedTuple):
    back_end: Checkpoint
    name: str
    score: float
    box: list[float]


def check_weights(photo: Path, describer: Describer, names: Sequence[str], out: Path) -> list[Found]:
    """GLIP looks for `names`, or else for the things that VinVL found, so the two panels should agree."""
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise StepgraphError(f"--out: {out} must end in .png or .jpg")
    image, panels = open_image(photo), []
    found: list[Found] = []
    for back_end in describer.back_ends.checkpoints:
        start = time.monotonic()
        asked = names or list(dict.fromkeys(own.name for own in found)) or GLIP_NAMES
        best = list(_best(describer, back_end, image, asked))
        say(f"{back_end}: loaded and run in {time.monotonic() - start:.0f} s, on {device()}")
        panels.append(_panel(image, best, back_end + " (seeded weights)" * describer.back_ends.seeded))
        found += best

    sheet = Image.new("RGB", (sum(panel.width for panel in panels), panels[0].height))
    for number, panel in enumerate(panels):
        sheet.paste(panel, (number * panel.width, 0))
    with replacing(out) as scratch:
        sheet.save(scratch)
    return found


def _best(
    describer: Describer, back_end: Checkpoint, image: Image.Image, names: Sequence[str]
) -> Iterator[Found]:
    if back_end == "vinvl":
        regions, names = describer.vinvl.regions(image), describer.weights.vinvl_classes
    else:
        regions = describer.glip.regions(image, names, SHOWN)
    for box, score, kind in zip(
        *(regions[key][:SHOWN] for key in ("boxes", "scores", "classes")), strict=True
    ):
        yield Found(back_end, names[kind], round(float(score), 3), [round(own, 4) for own in box.tolist()])


def _panel(image: Image.Image, found: list[Found], title: str) -> Image.Image:
    longest = max(image.size)
    width, height = (max(side * PANEL // longest, 1) for side in image.size)
    panel = ImageOps.expand(image.resize((width, height)), (4, 2 * LINE, 4, 4), "white")
    draw, font = ImageDraw.Draw(panel), ImageFont.load_default(LINE - 8)
    draw.text((4, 4), title, "black", font)
    placed = []
    for own, colour in zip(found, COLOURS, strict=False):
        x1, y1, x2, y2 = own.box
        corner = 4 + x1 * width, 2 * LINE + y1 * height
        draw.rectangle([corner, (4 + x2 * width, 2 * LINE + y2 * height)], outline=colour, width=3)
        placed.append((f" {own.name} {own.score:.2f} ", corner, colour))
    for label, (x, y), colour in reversed(placed):  # over every outline, and the best on top
        at = min(x, panel.width - draw.textlength(label, font)), y
        draw.rectangle(draw.textbbox(at, label, font, "ld"), colour)
        draw.text(at, label, "white", font, "ld")
    return panel
