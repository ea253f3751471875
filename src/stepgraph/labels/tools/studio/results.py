"""Label Studio's JSON export. Only submitted annotations count: not predictions, drafts or skipped tasks."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import digest, naming, read_text
from stepgraph.core.folders import is_hidden
from stepgraph.core.validation import validate
from stepgraph.labels.standoff import HASH_LENGTH, Source
from stepgraph.labels.tools.studio.regions import Region, read_regions
from stepgraph.labels.tools.studio.sheet import ASKED, Sheet
from stepgraph.labels.tools.submissions import Submission, Task
from stepgraph.storage.media import is_url

MAX_BYTES = 1_000_000_000


class _User(BaseModel):
    id: int


class _Annotation(BaseModel):
    result: list[Region]
    was_cancelled: bool = False
    completed_by: int | _User | None = None
    updated_at: AwareDatetime | None = None

    @property
    def user(self) -> int | None:
        return self.completed_by.id if isinstance(self.completed_by, _User) else self.completed_by


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    total_annotations: int | None = None
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None


def read_exports(
    path: Path, report: OnError, complete_tasks: list[Task] | None = None
) -> Iterator[Submission]:
    """Yield the submissions in an export file, or in a folder of them."""
    paths = (
        sorted(file for file in path.glob("*.json") if not is_hidden(file.name)) if path.is_dir() else [path]
    )
    if not paths:
        raise StepgraphError(f"{path}: holds no .json files")
    for file in paths:
        try:
            yield from read_tasks(_load(file), str(file), report, complete_tasks)
        except StepgraphError as error:
            report(error)


def _load(path: Path) -> list[Any]:
    with naming(path):
        if path.stat().st_size > MAX_BYTES:
            raise StepgraphError(f"{path}: is over {MAX_BYTES:,} bytes")
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise StepgraphError(f"{path}: not JSON ({error}); export the project as JSON") from None
    tasks = content if isinstance(content, list) else [content]
    if not all(isinstance(task, dict) and "data" in task for task in tasks):
        raise StepgraphError(f"{path}: not Label Studio's tasks; export the project as JSON, not JSON-MIN")
    return tasks


def read_tasks(
    tasks: Iterable[Any],
    name: str,
    report: OnError,
    complete_tasks: list[Task] | None = None,
    server: str | None = None,
) -> Iterator[Submission]:
    """Yield each user's last annotation of each task.

    Tasks that came with all of their annotations are added to `complete_tasks`.
    """
    for number, raw_task in enumerate(tasks, 1):
        where = f"{name}: task {raw_task.get('id', number)}"
        try:
            task = validate(_Task, raw_task, where)
            sheet = _sheet(task, where)
        except StepgraphError as error:
            report(error)
            continue
        document = sheet.document.with_media(_in_project)
        hashes = {_in_project(image): hash_ for image, hash_ in sheet.hashes.items()}
        source, users = _source(task, sheet, server), set[int]()
        submitted = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        by_date = sorted(
            submitted,
            key=lambda annotation: annotation.updated_at.timestamp() if annotation.updated_at else 0,
        )
        for user, annotation in {annotation.user: annotation for annotation in by_date}.items():
            labels = read_regions(annotation.result, sheet, where, report)
            if not labels.layers:
                continue
            labels.labelled_by, labels.submitted = sheet.labelled_by, annotation.updated_at
            if user is not None:
                labels.labeller, labels.source = (
                    f"user-{user}",
                    source and source.model_copy(update={"user": user}),
                )
                users.add(user)
            yield Submission(document, labels, hashes)
        # An export that someone has cut down by hand does not show that an annotation was deleted.
        is_complete = len(submitted) >= (task.total_annotations or 0)
        if complete_tasks is not None and source and task.created_at and is_complete:
            complete_tasks.append(Task(document.id, source, task.created_at, ASKED[sheet.project], users))


def _source(task: _Task, sheet: Sheet, server: str | None) -> Source | None:
    """Return the source that identifies a task, or None if the task has no creation time.

    Two servers number their tasks alike, but do not create them in the same microsecond.
    """
    if not task.created_at:
        return None
    key = digest(f"{sheet.document.id} {sheet.project} {task.created_at.timestamp():.6f}")[:HASH_LENGTH]
    dates = [task.created_at, task.updated_at, *(annotation.updated_at for annotation in task.annotations)]
    named = server or task.data.get("server")
    return Source(key=key, server=str(named) if named else None, changed=max(filter(None, dates)))


def _sheet(task: _Task, where: str) -> Sheet:
    try:
        return validate(Sheet, json.loads(task.data["stepgraph"]), where)
    except (KeyError, TypeError, ValueError, RecursionError):
        raise StepgraphError(f"{where}: not one that `stepgraph labels` made") from None


def _in_project(place: str) -> str:
    return place if is_url(place) else str(Path.cwd() / place)
