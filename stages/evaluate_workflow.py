"""Score every workflow method beside the chain, and choose the one that predictions use."""

from collections import defaultdict

from stages._run import Run, launch
from stepgraph.console import progress
from stepgraph.features.table import read_features
from stepgraph.learning.data import training_data
from stepgraph.scoring.choice import default_method
from stepgraph.scoring.reliability import reliability
from stepgraph.scoring.results import HELD_OUT, Results
from stepgraph.storage.models import write_choice
from stepgraph.storage.reports import write_csv
from stepgraph.storage.tables import read_table
from stepgraph.workflow.base import has_edge_labels
from stepgraph.workflow.baselines import Chain
from stepgraph.workflow.metrics import document_counts, edge_outcomes, summarise
from stepgraph.workflow.models import MODELS


def main(run: Run) -> None:
    run.use_device()
    labelled, methods = read_table(run.table("assemble", "labelled")), run.dataset.workflow_methods
    documents = [p for p in labelled if p.split in HELD_OUT and p.has_graph]
    features = read_features(documents, run.feature_tables("labelled"))
    models = {"chain": Chain()} | {name: MODELS.load(run.models / "workflow" / name) for name in methods}

    results = Results(summarise)
    outcomes: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for gold in progress(documents, "documents"):  # outermost, so that models share the encoders' work
        for name, model in models.items():
            predicted = model.predict(gold.without_labels(), features)
            results.add(name, gold, document_counts(gold, predicted))
            if gold.split == "test":
                outcomes[name] += edge_outcomes(gold, predicted)
    results.write(run.reports, "workflow")

    seeds = run.dataset.seeds("workflow")
    sizes = {
        name: len(training_data(labelled, has_edge_labels, "workflow", methods[name].train_on).train)
        for name in seeds
    }
    against = {name: other for name, method in methods.items() if (other := method.against)}
    results.write_comparisons(run.reports, "workflow", ["edge", "far_edge"], seeds, sizes, against)

    default = default_method(methods, "tracker")
    chosen = run.dataset.predict_with.workflow or results.choose(methods, default, ["edge"])
    write_choice(run.models, "workflow", chosen)
    write_csv(reliability(outcomes[chosen]), run.reports / "workflow_calibration.csv", ["band"])


if __name__ == "__main__":
    launch(main)
