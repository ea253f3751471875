"""Bring a tool's labels back, and keep them with a data set."""

from pathlib import Path
from typing import Literal, NamedTuple

from stepgraph.console import say
from stepgraph.errors import StepgraphError
from stepgraph.labelling.files import Tool, read_files
from stepgraph.labelling.pool import existing_store, strangers
from stepgraph.labelling.studio.client import Studio
from stepgraph.labelling.studio.results import read_tasks
from stepgraph.labelling.submissions import Report, Submission, agreed_procedures
from stepgraph.labels.store import add_to_store
from stepgraph.procedure import Procedure


class Credit(NamedTuple):
    labeller: str | None = None
    labelled_by: Literal["human", "model"] | None = None
    confidence: float | None = None


def import_labels(
    path: Path, tool: Tool, into: str | None, credit: Credit, report: Report
) -> list[Procedure]:
    store = existing_store(into) if into else None
    if tool == "label-studio" and (path / "login.json").is_file():
        submissions = _from_server(path, into, report)
    else:
        submissions = list(read_files(path, tool, report))
    for _, labels, _ in submissions:
        labels.labeller = "/".join(filter(None, [credit.labeller, labels.labeller])) or None
        labels.labelled_by = credit.labelled_by or labels.labelled_by or "human"
        labels.confidence = labels.confidence or credit.confidence
    if into and store:
        unknown = strangers(into, (own.document.id for own in submissions))
        for id_ in unknown:
            report(StepgraphError(f"{id_}: not in `{into}`; to add new documents, give them as its CORPUS"))
        added = add_to_store(store, (own.labels for own in submissions if own.document.id not in unknown))
        say(f"{store}: {added} of {len(submissions)} submissions are new")
    elif not submissions and tool == "label-studio":
        say(f"warning: {path}: no labels have been submitted")
    return list(agreed_procedures(submissions, report))


def _from_server(home: Path, dataset: str | None, report: Report) -> list[Submission]:
    if not dataset:
        raise StepgraphError(f"{home}: say whose projects to read, with --into DATASET")
    studio = Studio(home, dataset)
    return [own for name in studio.projects for own in read_tasks(studio.tasks(name), name, report)]
