"""Bring a tool's labels back, and keep them with a data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from stepgraph.core.console import say
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.labels.reconcile import name_labellers, reconcile
from stepgraph.labels.standoff import Labels
from stepgraph.labels.store import editing_store
from stepgraph.labels.tools.files import Tool, read_files
from stepgraph.labels.tools.studio.client import Studio
from stepgraph.labels.tools.studio.results import read_tasks
from stepgraph.labels.tools.submissions import Submission, Task, agreed_procedures
from stepgraph.project.labelling.pool import existing_store, strangers


class Credit(NamedTuple):
    labeller: str | None = None
    labelled_by: Literal["human", "model"] | None = None
    confidence: float | None = None
    checked: bool = False  # whether someone has looked at the BRAT and VOC files that are unchanged


def import_labels(
    path: Path, tool: Tool, into: str | None, credit: Credit, report: OnError
) -> list[Procedure]:
    store, tasks = existing_store(into) if into else None, list[Task]()
    if tool == "label-studio" and credit.checked:
        raise StepgraphError("--checked is for brat and voc; in Label Studio, submit the tasks")
    if tool == "label-studio" and (path / "login.json").is_file():
        submissions = _from_server(path, into, report, tasks)
    else:
        submissions = list(read_files(path, tool, report, credit.checked, tasks))
    work = [submission.labels for submission in submissions if submission.labels.layers]
    if into and store:
        unknown = strangers(into, (labels.id for labels in work), report)
        with editing_store(store) as label_store:
            _give_credit(work, label_store.in_order(), credit)
            new, deleted = reconcile(
                label_store, [labels for labels in work if labels.id not in unknown], tasks, credit.labeller
            )
        if work:
            say(f"{store}: {new} of {len(work)} submissions are new")
        if deleted:
            say(f"{store}: withdrew {deleted} of its submissions, which Label Studio no longer holds")
    else:
        _give_credit(work, [], credit)
    if not submissions and tool == "label-studio":
        say(f"warning: {path}: no labels have been submitted")
    return list(agreed_procedures(submissions, report))


def _give_credit(work: Sequence[Labels], stored: Sequence[Labels], credit: Credit) -> None:
    for labels in work:
        labels.labelled_by = credit.labelled_by or labels.labelled_by
        labels.confidence = labels.confidence or credit.confidence
    name_labellers(work, stored, credit.labeller)
    for labels in work:
        labels.labelled_by = labels.labelled_by or "human"


def _from_server(home: Path, dataset: str | None, report: OnError, tasks: list[Task]) -> list[Submission]:
    if not dataset:
        raise StepgraphError(f"{home}: say whose projects to read, with --into DATASET")
    studio = Studio(home, dataset)
    if not studio.projects:
        others = ", ".join(f"`{name}`" for name in studio.datasets())
        hint = f"it has projects for {others}" if others else "`stepgraph labels load` makes them"
        raise StepgraphError(f"{home}: has no projects for `{dataset}`; {hint}")
    return [
        submission
        for name in studio.projects
        for submission in read_tasks(studio.tasks(name), name, report, tasks, studio.login.server)
    ]
