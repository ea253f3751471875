"""A data set's imported labels: a line for each submission, which is never changed or removed.

A later line may say that it replaces earlier ones. If it has no steps, it only withdraws them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from stepgraph.core.files import cache_folder, digest, read_text, write_text
from stepgraph.core.validation import validate
from stepgraph.labels.standoff import HASH_LENGTH, Labels, Layer
from stepgraph.storage.jsonl import read_objects

Submissions = dict[str, list[Labels]]  # by the document's id, in the order of their import


def store_of(dataset: str) -> Path:
    return Path("datasets", dataset, "labels.jsonl")


def by_document(submissions: Iterable[Labels]) -> Submissions:
    grouped: Submissions = defaultdict(list)
    for labels in submissions:
        grouped[labels.id].append(labels)
    return grouped


class Store:
    def __init__(self, path: Path) -> None:
        self.lines: Submissions = defaultdict(list)  # those that have not been replaced
        self.added: list[Labels] = []
        self._history: list[Labels] = []
        for where, value in read_objects(path) if path.exists() else ():
            self._take(validate(Labels, value, where))

    def in_order(self) -> list[Labels]:
        """Return the lines of all documents that have not been replaced, in the order of their import."""
        current = {id(labels) for lines in self.lines.values() for labels in lines}
        return [labels for labels in self._history if id(labels) in current]

    def add(self, labels: Labels, replaced: Sequence[Labels] = ()) -> None:
        if labels.source or replaced:
            replaces = list(map(_hash, replaced)) or None
            labels = labels.model_copy(update={"format_version": 2, "replaces": replaces})
        self._take(labels)
        self.added.append(labels)

    def _take(self, labels: Labels) -> None:
        if labels.replaces:
            self.lines[labels.id] = [
                line for line in self.lines[labels.id] if _hash(line) not in labels.replaces
            ]
        self.lines[labels.id].append(labels)
        self._history.append(labels)


def _line(labels: Labels) -> str:
    return labels.model_dump_json(exclude_none=True)


def _hash(labels: Labels) -> str:
    return digest(_line(labels))[:HASH_LENGTH]


def read_store(path: Path) -> Submissions:
    """Return the submissions that count: those not replaced, withdrawn or stored again under a name."""
    return by_document(
        labels
        for lines in Store(path).lines.values()
        for labels in lines
        if labels.steps and not any(_is_renamed(labels, other) for other in lines)
    )


def _is_renamed(a: Labels, b: Labels) -> bool:
    """Return whether `b` repeats `a` with a labeller's name added.

    Version 1 stored the same import twice if it was run with and without a name.
    """
    if a.source or b.source or not b.labeller or (a.submitted, a.steps) != (b.submitted, b.steps):
        return False
    return not a.labeller or (bool(a.submitted) and b.labeller.endswith(f"/{a.labeller}"))


def ballots(submissions: Sequence[Labels], layer: Layer) -> list[Labels]:
    """Return each labeller's latest submission of one layer of a document, sorted by name.

    Only those with the same steps as the latest of all count, since the others labelled an older page.
    """
    latest: dict[str, Labels] = {}
    last = None
    for labels in (submission for submission in submissions if layer in submission.layers):
        name = labels.labeller or ""
        latest[name], last = _later(latest.get(name), labels), _later(last, labels)
    keys = last and [step.key for step in last.steps]
    return [
        submission
        for _, submission in sorted(latest.items())
        if [step.key for step in submission.steps] == keys
    ]


def _later(stored: Labels | None, new: Labels) -> Labels:
    return (
        stored if stored and stored.submitted and new.submitted and new.submitted < stored.submitted else new
    )


@contextmanager
def editing_store(path: Path) -> Iterator[Store]:
    """Yield the store under a lock, and write the added lines on exit. Other imports wait until then."""
    with FileLock(cache_folder() / "locks" / digest(str(path.resolve()))[:24]):
        yield (store := Store(path))
        if store.added:
            earlier = read_text(path).rstrip("\n") if path.exists() else ""
            write_text(path, "\n".join(filter(None, [earlier, *map(_line, store.added)])) + "\n")


def is_held(labels: Labels, stored: Sequence[Labels]) -> bool:
    """Return whether a submission adds nothing to the stored lines.

    Files have no date, so they are compared only with the latest line of their kind: going back to an earlier
    answer counts as new.
    """
    if labels.submitted:
        return labels.content in (line.content for line in stored)
    same_kind = [line for line in stored if (line.labeller, line.layers) == (labels.labeller, labels.layers)]
    return not labels.layers or [line.content for line in same_kind[-1:]] == [labels.content]
