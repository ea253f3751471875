"""Disputes in the document's own words, as the store has only offsets and hashes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stepgraph.core.console import say
from stepgraph.core.procedure import Procedure
from stepgraph.labels.standoff import blank_labels, image_hash
from stepgraph.labels.store import read_store
from stepgraph.labels.votes import disputes_about
from stepgraph.project.labelling.pool import documents, existing_store, offered_images


def worded_disputes(dataset: str) -> Iterator[dict[str, Any]]:
    stored = read_store(existing_store(dataset))
    disputes = {
        id_: document_disputes
        for id_, submissions in stored.items()
        if (document_disputes := disputes_about(submissions))
    }
    known = {p.id: p for p in documents(dataset, disputes)}
    if missing := len(disputes.keys() - known.keys()):
        say(f"warning: no text for {missing} of the documents; `make run DATASET={dataset}` brings the data")
    images = _images(
        dataset, [p for p in known.values() if any(subject.image for _, subject in disputes[p.id])]
    )
    for id_, document_disputes in disputes.items():
        texts = {}
        if document := known.get(id_):
            pairs = zip(blank_labels(document).steps, document.steps, strict=True)
            texts = {label.key: step.text for label, step in pairs}
        for dispute, subject in document_disputes:
            words: dict[str, str | None] = {"text": (text := texts.get(subject.step))}
            if subject.earlier:
                words["earlier"] = texts.get(subject.earlier)
            if subject.span:
                words["span"] = text and text[slice(*subject.span)]
            if subject.image:
                words["image"] = images.get(subject.image)
            yield {"id": id_, "step": dispute.step, **words} | dispute._asdict()


def _images(dataset: str, procedures: list[Procedure]) -> dict[str, str]:
    """Return the file of each offered image, by its hash."""
    offered = offered_images(dataset, procedures) if procedures else {}
    return {
        image_hash(image): image for images in offered.values() for image in images if Path(image).is_file()
    }
