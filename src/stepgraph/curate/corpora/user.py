"""A user's corpus, in JSON Lines."""

from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.images import local_images
from stepgraph.storage.jsonl import read_jsonl


def read_user_corpus(name: str, path: Path, downloads: Path) -> list[Procedure]:
    """Return the corpus's procedures, with every image checked and local.

    `name` becomes the corpus of the procedures that state none.
    """
    if not (procedures := read_jsonl(path)):
        raise StepgraphError(f"{path}: holds no procedures")
    files = local_images(procedures, path, downloads)
    for procedure in procedures:
        procedure.corpus = procedure.corpus or name
    return [procedure.with_images(files.__getitem__) for procedure in procedures]
