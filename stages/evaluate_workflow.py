"""Score every workflow method beside the chain, and choose the one that predictions use."""

from stages._run import Run, launch
from stepgraph.console import progress
from stepgraph.features.table import read_features
from stepgraph.scoring.results import HELD_OUT, Results
from stepgraph.storage.models import write_choice
from stepgraph.storage.tables import read_table
from stepgraph.workflow.baselines import Chain
from stepgraph.workflow.metrics import document_counts, selection_score, summarise
from stepgraph.workflow.models import MODELS


def main(run: Run) -> None:
    documents = [
        p for p in read_table(run.table("assemble", "labelled")) if p.split in HELD_OUT and p.has_graph
    ]
    features = read_features(documents, run.feature_tables("labelled"))
    trained = {name: MODELS.load(run.models / "workflow" / name) for name in run.dataset.workflow_methods}

    results = Results(summarise)
    for name, model in {"chain": Chain(), **trained}.items():
        for gold in progress(documents, name):
            results.add(name, gold, document_counts(gold, model.predict(gold, features)))
    results.write(run.reports, "workflow")
    write_choice(
        run.models, "workflow", run.dataset.predict_with.workflow or results.best(trained, selection_score)
    )


if __name__ == "__main__":
    launch(main)
