"""Photographed how-tos under open licences, from GNOME Recipes and micro:bit, with our model-made labels."""

import configparser
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import read_text
from stepgraph.core.procedure import Procedure, Step
from stepgraph.curate.corpora.pinned import PINS, Pinned
from stepgraph.curate.corpora.public import Corpus
from stepgraph.labels.standoff import attach, read_labels

GNOME = Pinned("GNOME/recipes", "57e0d7a2384f235b2da2d4404903c36ba87688ea", PINS / "gnome-recipes.sha256")
MICROBIT = Pinned(
    "microsoft/pxt-microbit", "209a739c6bea82fcd711b0031b573713941dccaf", PINS / "microbit.sha256"
)
LABELS = Path(__file__).with_name("open_photos.labels.jsonl")
MICROBIT_TITLES = {
    "docs/projects/inchworm/make.md": "Cardboard inchworm",
    "docs/projects/wallet/make.md": "Duct tape wallet",
}


def read() -> Iterator[Procedure]:
    recipes = configparser.ConfigParser(interpolation=None, delimiters="=", strict=False)
    recipes.read_string(read_text(GNOME.file("data/recipes.db")))
    for id_, labels in read_labels(LABELS).items():
        procedure, stale = attach(_project(id_) if id_ in MICROBIT_TITLES else _recipe(recipes[id_]), labels)
        if stale:
            raise StepgraphError(f"{LABELS}: the labels of {id_} do not fit its steps {stale}")
        yield procedure


def _recipe(entry: configparser.SectionProxy) -> Procedure:
    images = entry["Images"].split(";")
    return Procedure(
        id=entry.name,
        title=entry["Name"],
        licence="GPL-3.0-or-later",
        ingredients=[_plain(line) for line in entry["Ingredients"].split("\\n") if line.strip()],
        steps=gnome_steps(entry["Instructions"], lambda number: str(GNOME.file(f"data/{images[number]}"))),
    )


def _project(name: str) -> Procedure:
    steps = microbit_steps(read_text(MICROBIT.file(name)), lambda link: str(MICROBIT.file(f"docs{link}")))
    return Procedure(id=name, title=MICROBIT_TITLES[name], licence="MIT", steps=steps)


def gnome_steps(instructions: str, image: Callable[[int], str]) -> list[Step]:
    """Return one step per paragraph.

    `[image:N]` is an index into the recipe's list of images. An image is shown only the first time.
    """
    steps, shown = [], set()
    for paragraph in _paragraphs(instructions.replace("\\n", "\n")):
        if text := _plain(paragraph):
            numbers = [n for n in re.findall(r"\[image:(\d+)\]", paragraph) if n not in shown]
            shown.update(numbers)
            steps.append(Step(text=text, images=[image(int(number)) for number in numbers]))
    return steps


def microbit_steps(markdown: str, image: Callable[[str], str]) -> list[Step]:
    """Return one step per paragraph that stands directly before a JPEG, outside the list of materials."""
    markdown = re.sub(r"(?ms)^## Materials.*?(?=^## |\Z)", "", markdown)
    steps = []
    for paragraph, following in pairwise(_paragraphs(markdown)):
        link = re.fullmatch(r"!\[.*\]\((.+\.jpe?g)\)", following)
        if link and not paragraph.startswith(("#", "![")):
            steps.append(Step(text=_plain(paragraph), images=[image(link[1])]))
    return steps


def _paragraphs(text: str) -> list[str]:
    return [paragraph.strip() for paragraph in re.split(r"\n\s*\n", text)]


def _plain(text: str) -> str:
    text = re.sub(r"\[(?:image|timer):[^\]]*\]|\*\*", "", text)
    text = re.sub(r"\[temperature:([^\]]*)\]", r"\1", text)
    return " ".join(text.replace("@boardname@", "micro:bit").split())


CORPUS = Corpus(read, [GNOME, MICROBIT])
