"""How-tos that a language model wrote and labelled for this project, in the voices of the crawled sites.

Projects are narrated by their makers, as on Instructables, and split into sentences as the filter splits
those. Articles have long steps with tips, and often several methods, as on wikiHow.
"""

from collections.abc import Iterator
from pathlib import Path

from stepgraph.core.procedure import Procedure
from stepgraph.curate.corpora.model_labelled import with_labels
from stepgraph.curate.corpora.public import Corpus
from stepgraph.storage.jsonl import read_jsonl

TEXTS = Path(__file__).with_name("written.jsonl")
LABELS = Path(__file__).with_name("written.labels.jsonl")


def read() -> Iterator[Procedure]:
    return with_labels(read_jsonl(TEXTS), LABELS)


CORPUS = Corpus(read, [])
