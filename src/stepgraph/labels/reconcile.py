"""One vote for each person: whose a submission is, and which stored lines it takes the place of."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stepgraph.labels.standoff import Labels, Source
from stepgraph.labels.store import Store, is_held
from stepgraph.labels.tools.submissions import Task


class Changes(NamedTuple):
    new: int
    deleted: int


def name_labellers(submissions: Sequence[Labels], stored: Sequence[Labels], given: str | None) -> None:
    """With no name given, a folder or a server keeps the one that it was last imported under."""
    last = {(own.source.key, own.source.user): own for own in stored if own.source}
    by_server = {own.source.server: own for own in stored if own.source and own.source.server}
    by_work = {_work(own): own for own in stored if own.steps and not (own.source and own.submitted)}
    tasks = {_ballot(own): own.source.key for own in stored if own.source and own.steps}
    for labels in submissions:
        if not (source := labels.source):
            labels.labeller = "/".join(filter(None, [given, labels.labeller])) or None
            continue
        earlier = last.get((source.key, source.user)) or by_work.get(_work(labels))
        if earlier and earlier.steps == labels.steps:
            labels.labelled_by = labels.labelled_by or earlier.labelled_by
            labels.confidence = labels.confidence or earlier.confidence
        if source.user is None:
            labels.labeller = labels.labeller or given or (earlier.labeller if earlier else None)
            continue
        prefix = given or _prefix(earlier) or _prefix(by_server.get(source.server or "")) or source.server
        # Every server has a user 1. If an export does not name its server, its task tells two apart.
        if not prefix and tasks.setdefault(_ballot(labels), source.key) != source.key:
            prefix = source.key[:8]
        labels.labeller = "/".join(filter(None, [prefix, labels.labeller]))


def _work(labels: Labels) -> tuple[str, object]:
    """Finds a submission whose folder has moved, or that version 1 stored with no source."""
    return labels.id, labels.submitted or labels.model_dump_json(include={"steps"})


def _prefix(labels: Labels | None) -> str:
    return (labels.labeller or "").rpartition("/")[0] if labels else ""


def _user(labels: Labels) -> str:
    return (labels.labeller or "").rpartition("/")[2]


def _ballot(labels: Labels) -> tuple[str, str | None, bool, bool]:
    """The same for one name's answers in one kind of project."""
    return labels.id, labels.labeller, "images" in labels.layers, "entities" in labels.layers


def reconcile(
    store: Store, submissions: Sequence[Labels], tasks: Iterable[Task], given: str | None
) -> Changes:
    """Add what is new, and withdraw what Label Studio's tasks no longer hold."""
    new = sum(_add(store, labels) for labels in submissions)
    deleted, prefixes = 0, {given or ""} | {_prefix(own) for own in submissions}
    for task in tasks:
        for own in [own for own in store.lines[task.id] if own.steps and _is_gone(own, task, prefixes)]:
            number = _user(own).removeprefix("user-")
            user = own.source.user if own.source else int(number) if number.isdecimal() else None
            source = task.source.model_copy(update={"user": user})
            if user in task.users:  # an earlier form of an annotation that is still there
                store.add(Labels(id=own.id, steps=[]), [own])
            else:
                store.add(Labels(id=own.id, labeller=own.labeller, source=source, steps=[]), [own])
                deleted += 1
    return Changes(new, deleted)


def _add(store: Store, labels: Labels) -> bool:
    """Returns whether it is new work. The same work under a new name is not."""
    stored, source = store.lines[labels.id], labels.source
    if source and source.user is not None:
        earlier = [own for own in stored if _same_annotation(own, labels, source)]
        if any(own.source and _is_later(own.source, source) for own in earlier):
            return False  # an old export does not undo what has been done since
        if len(earlier) == 1 and earlier[0].source and earlier[0].content == labels.content:
            return False
    elif is_held(labels, stored):
        return False
    else:  # Two names for one folder are two people, as the user has said so.
        earlier = [
            own
            for own in stored
            if labels.labeller and not own.labeller and set(own.layers) <= set(labels.layers)
            if own.source == source or own.steps == labels.steps
        ]
    store.add(labels, earlier)
    return all((own.steps, own.submitted) != (labels.steps, labels.submitted) for own in earlier)


def _same_annotation(stored: Labels, labels: Labels, source: Source) -> bool:
    if stored.source:
        return (stored.source.key, stored.source.user) == (source.key, source.user)
    return bool(stored.submitted) and (stored.submitted, _user(stored)) == (labels.submitted, _user(labels))


def _is_later(a: Source, b: Source) -> bool:
    return bool(a.changed and b.changed and a.changed > b.changed)


def _is_gone(stored: Labels, task: Task, prefixes: set[str]) -> bool:
    """A line of version 1 does not say which task it is from. Its date and its labeller's prefix tell."""
    if source := stored.source:
        is_its = source.key == task.source.key and not _is_later(source, task.source)
        return is_its and source.user not in task.users
    return (
        stored.submitted is not None
        and task.created <= stored.submitted <= (task.source.changed or task.created)
        and _prefix(stored) in prefixes
        and set(stored.layers) <= set(task.layers)
    )
