"""The Carnegie Mellon recipe database (CURD), labelled by Tasse and Smith (2008), from a corrected copy."""

import re
from collections.abc import Iterator
from itertools import dropwhile, groupby
from pathlib import PurePosixPath
from xml.etree import ElementTree

from stepgraph.core.procedure import Procedure, Step
from stepgraph.curate.corpora.pinned import PINS, Pinned
from stepgraph.curate.corpora.projection import link
from stepgraph.curate.corpora.public import Corpus

SOURCE = Pinned("CS295k/MILK_eval", "f3bb5436d9477b830b028e0485778e1a41676323", PINS / "curd.sha256")


def read() -> Iterator[Procedure]:
    for name in SOURCE.checksums:
        slug = PurePosixPath(name).name.partition(".rcp")[0].removesuffix(".xml")
        ingredients, steps = parse_recipe(SOURCE.file(name).read_bytes())
        title = slug.replace("-", " ")
        yield Procedure(
            id=f"curd/{slug}", title=title, ingredients=ingredients, labelled_by="human", steps=steps
        )


def parse_recipe(xml: bytes) -> tuple[list[str], list[Step]]:
    rows = [
        (line.findtext("originaltext", "").strip(), line.findtext("annotation", "").strip())
        for line in ElementTree.fromstring(xml).iter("line")
    ]
    lines = [(text, [command for _, command in group]) for text, group in groupby(rows, lambda row: row[0])]

    listed = [n for n, (text, commands) in enumerate(lines) if any(_creates(c) == text for c in commands)]
    rest = lines[listed[-1] + 1 :] if listed else lines
    instructions = list(dropwhile(lambda line: all(c.startswith("create_ing") for c in line[1]), rest))

    last_use: dict[str, int] = {}
    flows = []
    for number, (_, commands) in enumerate(instructions):
        for command in commands:
            for variable in re.findall(r"\b(?:ing|t)\d+\b", re.sub(r'"[^"]*"', "", command)):
                flows.append((last_use.get(variable, number), number))
                last_use[variable] = number
    texts = [" ".join(text.split()) for text, _ in lines]
    first = len(lines) - len(instructions)
    return texts[:first], link([Step(text=text) for text in texts[first:]], flows)


def _creates(command: str) -> str | None:
    match = re.fullmatch(r'create_ing\(\s*\w+\s*,\s*"(.*)"\s*\)', command, re.DOTALL)
    return match[1].strip() if match else None


CORPUS = Corpus(read, [SOURCE])
