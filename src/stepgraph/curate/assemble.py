"""Make one data set from crawled pages, their labels and labelled corpora."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import digest
from stepgraph.core.procedure import Procedure, Split
from stepgraph.curate.duplicates import (
    Embedder,
    Found,
    find_duplicates,
    text_vectors,
    unit_vectors,
)
from stepgraph.curate.settings import AssembleSettings
from stepgraph.labels.standoff import Labels, attach


class Duplicate(NamedTuple):
    group: int
    id: str
    image: str | None
    corpus: str | None
    split: Split | None
    kept: bool
    file: str | None  # the user's own, which the document was read from


class Assembled(NamedTuple):
    labelled: list[Procedure]
    unlabelled: list[Procedure]
    duplicates: list[Duplicate]
    duplicate_images: list[Duplicate]


def hashed_split(id_: str) -> Split:
    """Return a split chosen by the id's hash: 70% train, 10% validation and 20% test.

    The methods of one page, whose ids differ only after a `#`, get the same split.
    """
    bucket = int(digest(id_.partition("#")[0]), 16) % 10
    return "train" if bucket < 7 else "validation" if bucket < 8 else "test"


def join_labels(
    pages: Iterable[Procedure], labels: Mapping[str, Labels]
) -> tuple[list[Procedure], dict[str, list[int]]]:
    """Return the pages with their labels attached, and the positions of each document's stale labels."""
    stale = {id_: list(range(len(item.steps))) for id_, item in labels.items()}
    joined = []
    for page in pages:
        if page.id in labels:
            page, stale[page.id] = attach(page.without_predictions(), labels[page.id])
            page.fetched = None  # Otherwise, crawling the same page on a new date would retrain every model.
        joined.append(page)
    return joined, {id_: positions for id_, positions in stale.items() if positions}


def assemble(procedures: Iterable[Procedure], settings: AssembleSettings, embed: Embedder) -> Assembled:
    """Assign the splits, and drop documents and images that have a near-duplicate in another split."""
    documents = sorted((procedure.without_predictions() for procedure in procedures), key=lambda p: p.id)
    for id_, count in Counter(document.id for document in documents).items():
        if count > 1:
            places = (filter(None, [d.corpus, d.read_from]) for d in documents if d.id == id_)
            corpora = " and ".join(map("'s ".join, places))
            raise StepgraphError(f"the id {id_!r} is in both {corpora}; ids must be unique in a data set")
    for document in documents:
        document.split = document.split or hashed_split(document.id)

    texts = find_duplicates(text_vectors(documents), documents, settings.duplicate_similarity)
    kept = [document for n, document in enumerate(documents) if n not in texts.leaving]

    uses = [(document, image) for document in kept for image in dict.fromkeys(document.all_images)]
    owners = [document for document, _ in uses]
    vectors = unit_vectors(embed([image for _, image in uses]), len(uses))
    images = find_duplicates(vectors, owners, settings.duplicate_image_similarity)
    for document, image in (uses[n] for n in images.leaving):
        document.steps = [
            step.keeping_images([i for i, other in enumerate(step.images) if other != image])
            for step in document.steps
        ]
    return Assembled(
        [document for document in kept if document.is_labelled],
        [document for document in kept if not document.is_labelled],
        _rows(texts, documents, [None] * len(documents)),
        _rows(images, owners, [Path(image).name for _, image in uses]),
    )


def _rows(duplicates: Found, owners: Sequence[Procedure], images: Sequence[str | None]) -> list[Duplicate]:
    return [
        Duplicate(
            number,
            owner.id,
            images[n],
            owner.corpus,
            owner.split,
            n not in duplicates.leaving,
            owner.read_from,
        )
        for number, group in enumerate(duplicates.groups)
        for n in group
        for owner in [owners[n]]
    ]


def dropped_files(duplicates: Sequence[Duplicate]) -> list[tuple[str, str]]:
    """Return the name of each of the user's documents that was dropped, with the cause."""

    def name(row: Duplicate) -> str:
        return row.id if row.file in (None, row.id) else f"{row.file} ({row.id})"

    kept = {row.group: row for row in duplicates if row.kept}
    causes = {group: f"it nearly repeats {name(row)}, which is in {row.split}" for group, row in kept.items()}
    return [
        (name(row), causes.get(row.group, "it nearly repeats a document in another split"))
        for row in duplicates
        if row.file and not row.kept
    ]
