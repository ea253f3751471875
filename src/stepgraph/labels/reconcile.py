"""One vote per person: who made each submission, and which stored lines it replaces."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stepgraph.labels.standoff import Labels, Source
from stepgraph.labels.store import Store, is_held
from stepgraph.labels.tools.submissions import Task


class Changes(NamedTuple):
    new: int
    deleted: int


def name_labellers(submissions: Sequence[Labels], stored: Sequence[Labels], labeller: str | None) -> None:
    """Set each submission's labeller.

    If `labeller` is None, a folder or a server keeps the name that it was last imported under.
    """
    last = {(line.source.key, line.source.user): line for line in stored if line.source}
    by_server = {line.source.server: line for line in stored if line.source and line.source.server}
    by_work = {_work(line): line for line in stored if line.steps and not (line.source and line.submitted)}
    tasks = {_ballot(line): line.source.key for line in stored if line.source and line.steps}
    for labels in submissions:
        if not (source := labels.source):
            labels.labeller = "/".join(filter(None, [labeller, labels.labeller])) or None
            continue
        earlier = last.get((source.key, source.user)) or by_work.get(_work(labels))
        if earlier and earlier.steps == labels.steps:
            labels.labelled_by = labels.labelled_by or earlier.labelled_by
            labels.confidence = labels.confidence or earlier.confidence
        if source.user is None:
            labels.labeller = labels.labeller or labeller or (earlier.labeller if earlier else None)
            continue
        prefix = labeller or _prefix(earlier) or _prefix(by_server.get(source.server or "")) or source.server
        # Every server has a user 1. If an export does not name its server, its task tells two apart.
        if not prefix and tasks.setdefault(_ballot(labels), source.key) != source.key:
            prefix = source.key[:8]
        labels.labeller = "/".join(filter(None, [prefix, labels.labeller]))


def _work(labels: Labels) -> tuple[str, object]:
    """Return a key that finds a submission whose folder moved, or that version 1 stored with no source."""
    return labels.id, labels.submitted or labels.model_dump_json(include={"steps"})


def _prefix(labels: Labels | None) -> str:
    return (labels.labeller or "").rpartition("/")[0] if labels else ""


def _user(labels: Labels) -> str:
    return (labels.labeller or "").rpartition("/")[2]


def _ballot(labels: Labels) -> tuple[str, str | None, bool, bool]:
    """Return a key that is the same for one labeller's answers on a document in one kind of project."""
    return labels.id, labels.labeller, "images" in labels.layers, "entities" in labels.layers


def reconcile(
    store: Store, submissions: Sequence[Labels], tasks: Iterable[Task], labeller: str | None
) -> Changes:
    """Add what is new, and withdraw what Label Studio's tasks no longer hold."""
    new = sum(_add(store, labels) for labels in submissions)
    deleted, prefixes = 0, {labeller or ""} | {_prefix(labels) for labels in submissions}
    for task in tasks:
        for line in [line for line in store.lines[task.id] if line.steps and _is_gone(line, task, prefixes)]:
            number = _user(line).removeprefix("user-")
            user = line.source.user if line.source else int(number) if number.isdecimal() else None
            source = task.source.model_copy(update={"user": user})
            if user in task.users:  # This is an earlier form of an annotation that still exists.
                store.add(Labels(id=line.id, steps=[]), [line])
            else:
                store.add(Labels(id=line.id, labeller=line.labeller, source=source, steps=[]), [line])
                deleted += 1
    return Changes(new, deleted)


def _add(store: Store, labels: Labels) -> bool:
    """Store a submission if it changes anything, and return whether it is new work.

    The same work under a new name is not new.
    """
    stored, source = store.lines[labels.id], labels.source
    if source and source.user is not None:
        earlier = [line for line in stored if _same_annotation(line, labels, source)]
        if any(line.source and _is_later(line.source, source) for line in earlier):
            return False  # An old export must not undo later work.
        if len(earlier) == 1 and earlier[0].source and earlier[0].content == labels.content:
            return False
    elif is_held(labels, stored):
        return False
    else:  # Two names for one folder count as two people, since the user gave both.
        earlier = [
            line
            for line in stored
            if labels.labeller and not line.labeller and set(line.layers) <= set(labels.layers)
            if line.source == source or line.steps == labels.steps
        ]
    store.add(labels, earlier)
    return all((line.steps, line.submitted) != (labels.steps, labels.submitted) for line in earlier)


def _same_annotation(stored: Labels, labels: Labels, source: Source) -> bool:
    if stored.source:
        return (stored.source.key, stored.source.user) == (source.key, source.user)
    return bool(stored.submitted) and (stored.submitted, _user(stored)) == (labels.submitted, _user(labels))


def _is_later(a: Source, b: Source) -> bool:
    return bool(a.changed and b.changed and a.changed > b.changed)


def _is_gone(stored: Labels, task: Task, prefixes: set[str]) -> bool:
    """Return whether a stored line came from this task and is no longer in it.

    A version 1 line does not name its task, so it is matched by its date and its labeller's prefix.
    """
    if source := stored.source:
        is_from_task = source.key == task.source.key and not _is_later(source, task.source)
        return is_from_task and source.user not in task.users
    return (
        stored.submitted is not None
        and task.created <= stored.submitted <= (task.source.changed or task.created)
        and _prefix(stored) in prefixes
        and set(stored.layers) <= set(task.layers)
    )
