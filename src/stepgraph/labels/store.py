"""A data set's imported labels: a line for each submission, which is never changed or removed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from filelock import FileLock

from stepgraph.labels.standoff import Labels, Layer
from stepgraph.storage.files import cache_folder, digest, read_text, write_text
from stepgraph.storage.jsonl import read_objects
from stepgraph.validation import validate

Submissions = dict[str, list[Labels]]  # by the document's id, in the order of their import


def store_of(dataset: str) -> Path:
    return Path("datasets", dataset, "labels.jsonl")


def by_document(submissions: Iterable[Labels]) -> Submissions:
    found: Submissions = defaultdict(list)
    for labels in submissions:
        found[labels.id].append(labels)
    return found


def read_store(path: Path) -> Submissions:
    lines = read_objects(path) if path.exists() else ()
    return by_document(validate(Labels, value, where) for where, value in lines)


def ballots(submissions: Sequence[Labels], layer: Layer) -> list[Labels]:
    """Each labeller's last word on one layer of a document, by name.

    Only those who saw the same steps as the last of them count: the others labelled an older page.
    """
    latest: dict[str, Labels] = {}
    last = None
    for labels in (own for own in submissions if layer in own.layers):
        name = labels.labeller or ""
        latest[name], last = _later(latest.get(name), labels), _later(last, labels)
    keys = last and [step.key for step in last.steps]
    return [own for _, own in sorted(latest.items()) if [step.key for step in own.steps] == keys]


def _later(held: Labels | None, new: Labels) -> Labels:
    return held if held and held.submitted and new.submitted and new.submitted < held.submitted else new


def add_to_store(path: Path, submissions: Iterable[Labels]) -> int:
    """Returns how many were new."""
    with FileLock(cache_folder() / "locks" / digest(str(path.resolve()))[:24]):
        held, added = read_store(path), []
        for labels in submissions:
            if not _is_held(labels, held[labels.id]):
                held[labels.id].append(labels)
                added.append(labels.model_dump_json(exclude_none=True))
        if added:
            earlier = read_text(path).rstrip("\n") if path.exists() else ""
            write_text(path, "\n".join(filter(None, [earlier, *added])) + "\n")
    return len(added)


def _is_held(labels: Labels, held: Sequence[Labels]) -> bool:
    """Files have no date, so going back to an earlier answer there is news."""
    if labels.submitted:
        return labels in held
    same_kind = [own for own in held if (own.labeller, own.layers) == (labels.labeller, labels.layers)]
    return not labels.layers or same_kind[-1:] == [labels]
