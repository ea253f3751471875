"""The public corpora, by name."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from stepgraph.corpora import curd, open_photos, rfg, wikihow_fg
from stepgraph.corpora.pinned import Pinned
from stepgraph.procedure import Procedure


class Corpus(NamedTuple):
    read: Callable[[], Iterator[Procedure]]
    sources: list[Pinned]


CORPORA = {
    "r-fg": Corpus(rfg.read, [rfg.SOURCE]),
    "curd": Corpus(curd.read, [curd.SOURCE]),
    "wikihow-fg": Corpus(wikihow_fg.read, [wikihow_fg.SOURCE]),
    "open-photos": Corpus(open_photos.read, [open_photos.GNOME, open_photos.MICROBIT]),
}


def read_corpus(name: str) -> list[Procedure]:
    return [
        procedure.model_copy(update={"corpus": name, "language": "en"}) for procedure in CORPORA[name].read()
    ]
