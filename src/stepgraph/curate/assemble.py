"""Make one data set from crawled pages, their labels and labelled corpora."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from stepgraph.curate.duplicates import duplicate_groups
from stepgraph.curate.settings import AssembleSettings
from stepgraph.errors import StepgraphError
from stepgraph.labels.standoff import Labels, attach
from stepgraph.procedure import SPLITS, Procedure, Split
from stepgraph.storage.files import digest


class Duplicate(NamedTuple):
    group: int
    id: str
    corpus: str | None
    split: Split | None
    kept: bool


class Assembled(NamedTuple):
    labelled: list[Procedure]
    unlabelled: list[Procedure]
    duplicates: list[Duplicate]


def hashed_split(id_: str) -> Split:
    """70/10/20. The methods of one page, which differ only after a `#`, stay together."""
    bucket = int(digest(id_.partition("#")[0]), 16) % 10
    return "train" if bucket < 7 else "validation" if bucket < 8 else "test"


def join_labels(
    pages: Iterable[Procedure], labels: Mapping[str, Labels]
) -> tuple[list[Procedure], dict[str, list[int]]]:
    """The pages with their labels, and for each document the positions of labels that found no place."""
    stale = {id_: list(range(len(item.steps))) for id_, item in labels.items()}
    joined = []
    for page in pages:
        if page.id in labels:
            page, stale[page.id] = attach(page, labels[page.id])
            page.fetched = None  # or crawling the same page on a new date would retrain every model
        joined.append(page)
    return joined, {id_: positions for id_, positions in stale.items() if positions}


def assemble(procedures: Iterable[Procedure], settings: AssembleSettings) -> Assembled:
    documents = sorted((procedure.without_predictions() for procedure in procedures), key=lambda p: p.id)
    for id_, count in Counter(document.id for document in documents).items():
        if count > 1:
            corpora = " and ".join(str(d.corpus) for d in documents if d.id == id_)
            raise StepgraphError(f"the id {id_!r} is in both {corpora}; ids must be unique in a data set")
    for document in documents:
        document.split = document.split or hashed_split(document.id)

    labelled = [document for document in documents if document.is_labelled]
    # Labelled documents are judged among themselves, so a crawl that adds no label cannot change them.
    dropped = _less_held_out(duplicate_groups(labelled, settings.duplicate_similarity))
    groups = duplicate_groups(documents, settings.duplicate_similarity)
    dropped |= _less_held_out(groups) - {document.id for document in labelled}

    kept = [document for document in documents if document.id not in dropped]
    return Assembled(
        [document for document in kept if document.is_labelled],
        [document for document in kept if not document.is_labelled],
        [Duplicate(n, d.id, d.corpus, d.split, d.id not in dropped) for n, g in enumerate(groups) for d in g],
    )


def _less_held_out(groups: list[list[Procedure]]) -> set[str]:
    ids = set()
    for group in groups:
        most = max((member.split for member in group), key=SPLITS.index)
        ids |= {member.id for member in group if member.split != most}
    return ids
