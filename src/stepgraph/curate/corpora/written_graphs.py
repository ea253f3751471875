"""More how-tos in the voices of `written`. The model labelled each graph as it wrote, and no spans."""

from collections.abc import Iterator
from pathlib import Path

from stepgraph.core.procedure import Procedure
from stepgraph.curate.corpora.model_labelled import with_labels
from stepgraph.curate.corpora.public import Corpus
from stepgraph.storage.jsonl import read_jsonl

TEXTS = Path(__file__).with_name("written_graphs.jsonl")
LABELS = Path(__file__).with_name("written_graphs.labels.jsonl")


def read() -> Iterator[Procedure]:
    return with_labels(read_jsonl(TEXTS), LABELS)


CORPUS = Corpus(read, [])
