"""Reading and writing of each labelling tool's files."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import write_text
from stepgraph.core.procedure import Procedure
from stepgraph.labels.tools import brat, voc
from stepgraph.labels.tools.checked import submissions_of
from stepgraph.labels.tools.studio import interfaces, results, tasks
from stepgraph.labels.tools.submissions import Submission, Task, on_one_line

Tool = Literal["label-studio", "brat", "voc"]


def read_files(
    path: Path, tool: Tool, report: OnError, checked: bool = False, complete_tasks: list[Task] | None = None
) -> Iterator[Submission]:
    """Return the submissions in a tool's files, and add Label Studio's tasks to `complete_tasks`."""
    if tool == "label-studio":
        return results.read_exports(path, report, complete_tasks)
    return submissions_of((voc if tool == "voc" else brat).read_folder(path, report), path, checked)


def write_files(
    procedures: Sequence[Procedure], folder: Path, tool: Tool, files: Mapping[str, str]
) -> Counter[str]:
    """Write procedures as a tool's files, and return a count of each thing that the format cannot hold.

    `files` has a local copy of each image.
    """
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise StepgraphError(f"{folder}: is there already, and may hold someone's work; name a new folder")
    if tool == "label-studio":
        all_tasks = [item for p in procedures for item in tasks.tasks_of(p, [], folder, files).items()]
        for project in dict(all_tasks):
            project_tasks = [task for name, task in all_tasks if name == project]
            write_text(folder / f"{project}.json", json.dumps(project_tasks, ensure_ascii=False, indent=1))
            write_text(folder / f"{project}.xml", interfaces.interface(project))
            write_text(folder / f"{project}.html", interfaces.instructions(project))
    else:
        for procedure in filter(_fits_lines, procedures):
            if tool == "voc":
                voc.write_document(procedure.with_images(files.__getitem__), folder)
            else:
                brat.write_document(procedure, folder)
        write_text(folder / "annotation.conf", brat.CONFIGURATION)
    return +Counter(dict(_losses(procedures, tool)))


def _fits_lines(procedure: Procedure) -> bool:
    return all(step.text.strip() for step in procedure.steps)


def _losses(procedures: Sequence[Procedure], tool: Tool) -> Iterable[tuple[str, int]]:
    steps = [step for procedure in procedures for step in procedure.steps]
    entities = [entity for step in steps for entity in step.entities or []]
    yield (
        "scores of predictions",
        sum(bool(s.after_scores) for s in steps) + sum(bool(e.box_scores) for e in entities),
    )
    yield "fields of your own", sum(len(part.own_fields) for part in (*procedures, *steps))
    if tool == "label-studio":
        return
    yield (
        "documents with an empty step, which are left out",
        sum(not _fits_lines(p) for p in procedures),
    )
    yield "dependencies", sum(len(step.after or []) for step in steps)
    yield "marks of `not a step`", sum(step.is_step is False for step in steps)
    yield "line breaks in a step, which become spaces", sum(on_one_line(s.text) != s.text for s in steps)
    described = {"title", "url", "licence", "ingredients", "split", "labelled_by", "labeller", "confidence"}
    yield (
        "documents' titles, splits, licences and other fields",
        sum(any(getattr(p, name) for name in described) for p in procedures),
    )
    boxes = sum(len(entity.boxes or []) for entity in entities)
    if tool == "brat":
        yield "photos", sum(len(step.images) for step in steps)
        yield "boxes", boxes
    else:
        yield "boxes' fractions of a pixel", boxes
