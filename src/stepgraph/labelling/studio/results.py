"""Label Studio's JSON export. Only submitted annotations count: not predictions, drafts or skipped tasks."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel

from stepgraph.errors import StepgraphError
from stepgraph.labelling.studio.regions import Region, read_regions
from stepgraph.labelling.studio.sheet import Sheet
from stepgraph.labelling.submissions import Report, Submission
from stepgraph.storage.files import naming, read_text
from stepgraph.storage.media import is_url
from stepgraph.validation import validate

MAX_BYTES = 1_000_000_000


class _User(BaseModel):
    id: int


class _Annotation(BaseModel):
    result: list[Region]
    was_cancelled: bool = False
    completed_by: int | _User | None = None
    updated_at: AwareDatetime | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def read_exports(path: Path, report: Report) -> Iterator[Submission]:
    """A file, or a folder of them."""
    if not (paths := sorted(path.glob("*.json")) if path.is_dir() else [path]):
        raise StepgraphError(f"{path}: holds no .json files")
    for file in paths:
        try:
            yield from read_tasks(_load(file), str(file), report)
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


def read_tasks(tasks: Iterable[Any], source: str, report: Report) -> Iterator[Submission]:
    for number, given in enumerate(tasks, 1):
        where = f"{source}: task {given.get('id', number)}"
        try:
            task = validate(_Task, given, where)
            sheet = _sheet(task, where)
        except StepgraphError as error:
            report(error)
            continue
        document = sheet.document.with_media(_in_project)
        hashes = {_in_project(image): own for image, own in sheet.hashes.items()}
        for annotation in (own for own in task.annotations if not own.was_cancelled):
            labels = read_regions(annotation.result, sheet, where, report)
            user = (
                annotation.completed_by.id
                if isinstance(annotation.completed_by, _User)
                else annotation.completed_by
            )
            labels.labeller = None if user is None else f"user-{user}"
            labels.labelled_by, labels.submitted = sheet.labelled_by, annotation.updated_at
            yield Submission(document, labels, hashes)


def _sheet(task: _Task, where: str) -> Sheet:
    try:
        return validate(Sheet, json.loads(task.data["stepgraph"]), where)
    except (KeyError, TypeError, ValueError, RecursionError):
        raise StepgraphError(f"{where}: not one that `stepgraph labels` made") from None


def _in_project(place: str) -> str:
    return place if is_url(place) else str(Path.cwd() / place)
