"""Write the data set's summary, and the same as HTML with charts and the worst documents."""

from functools import partial
from typing import Any

from pipelines.workers import run_on_worker
from stages._run import Run, launch
from stepgraph.core.console import say
from stepgraph.core.files import write_text
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.table import stored_shards
from stepgraph.encoders.weights import is_seeded
from stepgraph.output.papers.sections import Papers
from stepgraph.output.report.html import html_report
from stepgraph.output.report.licences import licences
from stepgraph.output.report.summary import summary
from stepgraph.output.report.worst import comparison, worst
from stepgraph.project.runs.stored import StoredRun
from stepgraph.storage.models import chosen_folder
from stepgraph.storage.tables import read_table
from stepgraph.tasks.registry import TASKS
from stepgraph.tasks.stored_predictions import StoredPredictor


def main(run: Run) -> None:
    chosen = {task.name: chosen_folder(run.models, task.name).name for task in TASKS}
    run.report("chosen", chosen)
    methods = run.dataset.methods
    description = run.dataset.description
    if is_seeded(run.dataset.regions):
        description += "\n\n**The features come from seeded, random weights, so these scores mean nothing.**"
    labelled = read_table(run.table("assemble", "labelled"))
    terms = licences(labelled + read_table(run.table("assemble", "unlabelled")))
    papers = Papers(run.dataset, _stored(run), labelled).sections(chosen)
    text = summary(run.name, description, run.reports, methods, chosen, terms, papers)
    write_text(markdown_path := run.reports / "report.md", text)

    comparisons, figures = run_on_worker(
        run.compute, "the report's examples", partial(_examples, run, chosen)
    )
    page = html_report(run.name, text, run.reports, methods, comparisons, figures)
    write_text(html_path := run.data / "report" / "index.html", page)
    say(f"wrote {markdown_path} and {html_path}")


def _stored(run: Run) -> StoredRun:
    return StoredRun(run.data.parents[1], run.name)


def _examples(run: Run, chosen: dict[str, str]) -> tuple[dict[str, list[Any]], dict[str, dict[str, Any]]]:
    """Return the parts that need the models."""
    labelled = read_table(run.table("assemble", "labelled"))
    figures = Papers(run.dataset, _stored(run), labelled).figures(run.models, run.feature_tables("labelled"))
    return _comparisons(run, labelled, chosen), figures


def _comparisons(run: Run, labelled: list[Procedure], chosen: dict[str, str]) -> dict[str, list[Any]]:
    stored, by_id = _stored(run), {p.id: p for p in labelled}
    ids = {
        task: worst(stored.counts(task.name, "validation").get(chosen[task.name], {}), task) for task in TASKS
    }
    ids = {task: [id_ for id_ in task_ids if id_ in by_id] for task, task_ids in ids.items()}
    documents = [by_id[id_] for id_ in sorted({id_ for task_ids in ids.values() for id_ in task_ids})]
    predictor = StoredPredictor.of(run.models, run.code("report"), run.dataset.regions)
    predicted = {
        procedure.id: procedure
        for table, shard in stored_shards(documents, run.data / "features" / "labelled").items()
        if shard
        for procedure in predictor.predict(shard, table)
    }
    return {
        task.name: [
            comparison(by_id[id_], predicted[id_], f"{task.name}-{number}", task)
            for number, id_ in enumerate(task_ids)
        ]
        for task, task_ids in ids.items()
    }


if __name__ == "__main__":
    launch(main)
