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
    found: Submissions = defaultdict(list)
    for labels in submissions:
        found[labels.id].append(labels)
    return found


class Store:
    def __init__(self, path: Path) -> None:
        self.lines: Submissions = defaultdict(list)  # those that have not been replaced
        self.added: list[Labels] = []
        self._history: list[Labels] = []
        for where, value in read_objects(path) if path.exists() else ():
            self._take(validate(Labels, value, where))

    def in_order(self) -> list[Labels]:
        """The lines that have not been replaced, of all documents."""
        standing = {id(labels) for own in self.lines.values() for labels in own}
        return [labels for labels in self._history if id(labels) in standing]

    def add(self, labels: Labels, replaced: Sequence[Labels] = ()) -> None:
        if labels.source or replaced:
            replaces = list(map(_hash, replaced)) or None
            labels = labels.model_copy(update={"format_version": 2, "replaces": replaces})
        self._take(labels)
        self.added.append(labels)

    def _take(self, labels: Labels) -> None:
        if labels.replaces:
            self.lines[labels.id] = [
                own for own in self.lines[labels.id] if _hash(own) not in labels.replaces
            ]
        self.lines[labels.id].append(labels)
        self._history.append(labels)


def _line(labels: Labels) -> str:
    return labels.model_dump_json(exclude_none=True)


def _hash(labels: Labels) -> str:
    return digest(_line(labels))[:HASH_LENGTH]


def read_store(path: Path) -> Submissions:
    """The submissions that count."""
    return by_document(
        labels
        for own in Store(path).lines.values()
        for labels in own
        if labels.steps and not any(_is_renamed(labels, other) for other in own)
    )


def _is_renamed(a: Labels, b: Labels) -> bool:
    """Whether `b` is `a` again, with a name. Version 1 stored an import with and without one as two."""
    if a.source or b.source or not b.labeller or (a.submitted, a.steps) != (b.submitted, b.steps):
        return False
    return not a.labeller or (bool(a.submitted) and b.labeller.endswith(f"/{a.labeller}"))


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


@contextmanager
def editing_store(path: Path) -> Iterator[Store]:
    """What is added to it is written at the end. Other imports wait until then."""
    with FileLock(cache_folder() / "locks" / digest(str(path.resolve()))[:24]):
        yield (store := Store(path))
        if store.added:
            earlier = read_text(path).rstrip("\n") if path.exists() else ""
            write_text(path, "\n".join(filter(None, [earlier, *map(_line, store.added)])) + "\n")


def add_to_store(path: Path, submissions: Iterable[Labels]) -> int:
    """Returns how many were new."""
    with editing_store(path) as store:
        for labels in submissions:
            if not is_held(labels, store.lines[labels.id]):
                store.add(labels)
    return len(store.added)


def is_held(labels: Labels, held: Sequence[Labels]) -> bool:
    """Files have no date, so going back to an earlier answer there is news."""
    if labels.submitted:
        return labels.content in (own.content for own in held)
    same_kind = [own for own in held if (own.labeller, own.layers) == (labels.labeller, labels.layers)]
    return not labels.layers or [own.content for own in same_kind[-1:]] == [labels.content]
