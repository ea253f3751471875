"""Recipes, sewing patterns and build guides under open licences, with our model-made labels."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from pathlib import Path
from typing import NamedTuple

from stepgraph.core.files import read_text
from stepgraph.core.procedure import Procedure
from stepgraph.curate.corpora.model_labelled import training_split, with_labels
from stepgraph.curate.corpora.pinned import PINS, Pinned
from stepgraph.curate.corpora.public import Corpus
from stepgraph.curate.split import split_long_steps
from stepgraph.readers.text.howto import read_steps

LABELS = Path(__file__).with_name("open_texts.labels.jsonl")
MAX_SENTENCES = 3


class Collection(NamedTuple):
    name: str
    repository: str
    commit: str
    licence: str
    is_chatty: bool = False  # Then its long steps are split into sentences, as Instructables' are.
    shares_text: bool = False  # Then all of it is for training, so that no passage is in two splits.

    @property
    def source(self) -> Pinned:
        return Pinned(self.repository, self.commit, PINS / f"{self.name}.sha256")


COLLECTIONS = [
    Collection(
        "public-domain-recipes",
        "ronaldl29/public-domain-recipes",
        "61b488ee25afd3abacc7aec408752f3987a9f8b3",
        "Unlicense",
    ),
    Collection(
        "tacofancy",
        "sinker/tacofancy",
        "075ba589da8bea2d8c46fa3e0e5c9421a7e462e7",
        "Unlicense",
        is_chatty=True,
    ),
    Collection(
        "bread",
        "hendricius/the-bread-code",
        "5a778daa94bc765b3bb9fdfc11051b5311496d9f",
        "MIT",
        is_chatty=True,
        shares_text=True,
    ),
    Collection(
        "freesewing",
        "freesewing/markdown",
        "e72946e83aa869e3a6ac064530dfd9298ed1ff44",
        "MIT",
        shares_text=True,
    ),
    Collection(
        "farmbot",
        "FarmBot-Docs/farmbot-express",
        "f04638e6d4be08ef98ac46861e294a743eb3f355",
        "MIT",
        shares_text=True,
    ),
    Collection(
        "sofle",
        "josefadamcik/SofleKeyboard",
        "fb294f7c58d0f91c379a9ef339159d4d056643e9",
        "MIT",
        shares_text=True,
    ),
]


def read() -> Iterator[Procedure]:
    return with_labels((text for collection in COLLECTIONS for text in texts(collection)), LABELS)


def texts(collection: Collection) -> Iterator[Procedure]:
    source = collection.source
    for name in source.checksums:
        id_ = f"{collection.name}/{name.removesuffix('.md')}"
        with redirect_stderr(io.StringIO()):  # No user can act on what the reader leaves out of these.
            found = read_steps(read_text(source.file(name)), id_, is_markdown=True)
        procedure = Procedure(
            **found.model_dump(include={"id", "title", "ingredients", "things_needed"}),
            steps=[step.keeping_images([]) for step in found.steps],
            licence=collection.licence,
            split="train" if collection.shares_text else training_split(id_),
        )
        yield split_long_steps(procedure, MAX_SENTENCES) if collection.is_chatty else procedure


CORPUS = Corpus(read, [collection.source for collection in COLLECTIONS])
