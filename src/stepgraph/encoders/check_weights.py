"""A check that VinVL's and GLIP's weights work, which draws what they find in one photo."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from stepgraph.compute.devices import device
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import replacing
from stepgraph.encoders.back_ends.base import BackEnd
from stepgraph.encoders.describer import Describer
from stepgraph.encoders.weights import is_seeded
from stepgraph.storage.images import open_image

SHOWN = 6
PANEL = 800
LINE = 26  # pixels
COLOURS = ("#e6194b", "#0f8a3c", "#2f55d4", "#c75b00", "#911eb4", "#007f86")


class Detection(NamedTuple):
    back_end: str
    name: str
    score: float
    box: list[float]


def check_weights(photo: Path, describer: Describer, names: Sequence[str], out: Path) -> list[Detection]:
    """Draw each back end's best boxes in a panel of `out`, and return them.

    GLIP looks for `names`, or else for the things that VinVL found, so the two panels should agree.
    """
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise StepgraphError(f"--out: {out} must end in .png or .jpg")
    image, panels = open_image(photo), []
    detections: list[Detection] = []
    for back_end in describer.weights.checkpoints:
        start = time.monotonic()
        queries = names or list(dict.fromkeys(detection.name for detection in detections))
        best = list(_best(describer.used[back_end], image, queries))
        say(f"{back_end}: loaded and run in {time.monotonic() - start:.0f} s, on {device()}")
        panels.append(_panel(image, best, back_end + " (seeded weights)" * is_seeded(describer.back_ends)))
        detections += best

    sheet = Image.new("RGB", (sum(panel.width for panel in panels), panels[0].height))
    for number, panel in enumerate(panels):
        sheet.paste(panel, (number * panel.width, 0))
    with replacing(out) as scratch:
        sheet.save(scratch)
    return detections


def _best(back_end: BackEnd, image: Image.Image, names: Sequence[str]) -> Iterator[Detection]:
    regions, classes = back_end.detect(image, names, SHOWN)
    for box, score, name in zip(regions["boxes"][:SHOWN], regions["scores"], classes or [], strict=False):
        yield Detection(
            back_end.name, name, round(float(score), 3), [round(side, 4) for side in box.tolist()]
        )


def _panel(image: Image.Image, detections: list[Detection], title: str) -> Image.Image:
    longest = max(image.size)
    width, height = (max(side * PANEL // longest, 1) for side in image.size)
    panel = ImageOps.expand(image.resize((width, height)), (4, 2 * LINE, 4, 4), "white")
    draw, font = ImageDraw.Draw(panel), ImageFont.load_default(LINE - 8)
    draw.text((4, 4), title, "black", font)
    labels = []
    for detection, colour in zip(detections, COLOURS, strict=False):
        x1, y1, x2, y2 = detection.box
        corner = 4 + x1 * width, 2 * LINE + y1 * height
        draw.rectangle([corner, (4 + x2 * width, 2 * LINE + y2 * height)], outline=colour, width=3)
        labels.append((f" {detection.name} {detection.score:.2f} ", corner, colour))
    # Labels are drawn last to cover the outlines, and in reverse so that the best is on top.
    for label, (x, y), colour in reversed(labels):
        position = min(x, panel.width - draw.textlength(label, font)), y
        draw.rectangle(draw.textbbox(position, label, font, "ld"), colour)
        draw.text(position, label, "white", font, "ld")
    return panel
