"""Write the data set's summary, and the same as HTML with charts and the worst documents."""

from typing import Any

from stages._run import Run, launch
from stepgraph.compare.runs import StoredRun
from stepgraph.console import say
from stepgraph.features.table import read_features
from stepgraph.predict import Predictor
from stepgraph.procedure import Procedure
from stepgraph.report.html import html_report
from stepgraph.report.licences import licences
from stepgraph.report.summary import summary
from stepgraph.report.worst import comparison, worst
from stepgraph.storage.files import write_text
from stepgraph.storage.models import chosen_folder
from stepgraph.storage.tables import read_table


def main(run: Run) -> None:
    chosen = {task: chosen_folder(run.models, task).name for task in ("workflow", "grounding")}
    run.report("chosen", chosen)
    methods = run.dataset.workflow_methods, run.dataset.grounding_methods
    description = run.dataset.description
    if run.dataset.regions.seeded:
        description += "\n\n**The features come from seeded, random weights, so these scores mean nothing.**"
    labelled = read_table(run.table("assemble", "labelled"))
    terms = licences(labelled + read_table(run.table("assemble", "unlabelled")))
    text = summary(run.name, description, chosen, run.reports, *methods, terms)
    write_text(short := run.reports / "report.md", text)

    names = {task: list(run.dataset.methods(task)) for task in chosen}
    page = html_report(run.name, text, run.reports, names, _comparisons(run, chosen, labelled))
    write_text(full := run.data / "report" / "index.html", page)
    say(f"wrote {short} and {full}")


def _comparisons(run: Run, chosen: dict[str, str], labelled: list[Procedure]) -> dict[str, list[Any]]:
    run.use_device()
    stored, by_id = StoredRun(run.data.parents[1], run.name), {p.id: p for p in labelled}
    ids = {task: worst(stored.counts(task, "validation").get(own, {}), task) for task, own in chosen.items()}
    ids = {task: [id_ for id_ in own if id_ in by_id] for task, own in ids.items()}
    documents = [by_id[id_] for own in ids.values() for id_ in own]
    features = read_features(documents, run.feature_tables("labelled"), run.dataset.regions)
    predictor = Predictor(run.models)
    return {
        task: [
            comparison(by_id[id_], predictor.predict(by_id[id_], features=features), f"{task}-{number}", task)
            for number, id_ in enumerate(own)
        ]
        for task, own in ids.items()
    }


if __name__ == "__main__":
    launch(main)
