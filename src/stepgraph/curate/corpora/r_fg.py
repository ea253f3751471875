"""The English recipe flow graph corpus (r-FG), labelled by Yamakata, Mori and Carroll (LREC 2020)."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from stepgraph.core.files import read_text
from stepgraph.core.procedure import Entity, Procedure, Split, Step
from stepgraph.curate.corpora.pinned import PINS, Pinned
from stepgraph.curate.corpora.projection import detokenise, link
from stepgraph.curate.corpora.public import Corpus

SOURCE = Pinned(
    "interactive-cookbook/tagger-parser", "7ae16e82f6dcffd0bac23733da4555c9649cbf26", PINS / "r-fg.sha256"
)
SPLIT_OF_FILE: dict[str, Split] = {"train": "train", "dev": "validation", "test": "test"}

# The corpus tags pronouns, places and the heat as foods or tools. A span that ends in one is no entity here.
NOT_ENTITIES = frozenset(
    """
    all back batches both bottom center centre consistency contents cycle directions each edge edges end ends
    everything flavour flavours half heat high ingredients instructions it it's its itself low medium middle
    one order other others outside over place rest setting side sides some speed start surface temperature
    that them these they this those top tops transfer underside which
    """.split()
)


class Token(NamedTuple):
    number: int
    text: str
    part_of_speech: str
    tag: str
    heads: list[int]


def read() -> Iterator[Procedure]:
    for name in SOURCE.checksums:
        split = SPLIT_OF_FILE[PurePosixPath(name).stem]
        for number, block in enumerate(read_text(SOURCE.file(name)).strip().split("\n\n")):
            steps = parse_recipe(block)
            yield Procedure(id=f"r-fg/{split}-{number:03}", split=split, labelled_by="human", steps=steps)


def parse_recipe(conllu: str) -> list[Step]:
    sentences: list[list[Token]] = [[]]
    # `splitlines()` would also split at the other line breaks that the mojibake holds.
    for line in conllu.strip().split("\n"):
        cells = line.split("\t")
        heads = [int(cells[6]), *map(int, re.findall(r"\((\d+),", cells[8]))]
        sentences[-1].append(Token(int(cells[0]), _repair(cells[1]), cells[3], cells[4], heads))
        if cells[3] in (".", "!", "?"):
            sentences.append([])
    sentences = [sentence for sentence in sentences if sentence]
    step_of = {token.number: i for i, sentence in enumerate(sentences) for token in sentence}
    tokens = (token for sentence in sentences for token in sentence)
    flows = ((step_of[t.number], step_of[head]) for t in tokens for head in t.heads if head in step_of)
    return link([_step(sentence) for sentence in sentences], flows)


def _repair(token: str) -> str:
    """Undo UTF-8 that was read as Latin-1, which some tokens went through twice."""
    try:
        repaired = token.encode("latin-1").decode()
    except UnicodeError:
        return token
    return token if repaired == token else _repair(repaired)


def _step(tokens: list[Token]) -> Step:
    text, spans = detokenise([token.text for token in tokens])
    entities = []
    for first, token in enumerate(tokens):
        if token.tag in ("B-F", "B-T"):
            last = first
            while last + 1 < len(tokens) and tokens[last + 1].tag == f"I-{token.tag[2]}":
                last += 1
            if tokens[last].text.lower() not in NOT_ENTITIES:
                entities.append(Entity(start=spans[first][0], end=spans[last][1]))
    return Step(text=text, entities=entities)


CORPUS = Corpus(read, [SOURCE])
