"""The public corpora, by name."""

from collections.abc import Callable, Iterator
from typing import Literal

from stepgraph.corpora import curd, open_photos, rfg, wikihow_fg
from stepgraph.procedure import Procedure

CorpusName = Literal["r-fg", "curd", "wikihow-fg", "open-photos"]
READERS: dict[CorpusName, Callable[[], Iterator[Procedure]]] = {
    "r-fg": rfg.read,
    "curd": curd.read,
    "wikihow-fg": wikihow_fg.read,
    "open-photos": open_photos.read,
}


def read_corpus(name: CorpusName) -> list[Procedure]:
    return [procedure.model_copy(update={"corpus": name, "language": "en"}) for procedure in READERS[name]()]
