"""Score every grounding method beside the baselines, and choose the one that predictions use."""

from stages._run import Run, launch
from stepgraph.console import progress
from stepgraph.features.table import Features, read_features
from stepgraph.grounding import metrics
from stepgraph.grounding.base import Grounder
from stepgraph.grounding.baselines import ConstantBox, NoBox, ZeroShot
from stepgraph.grounding.models import MODELS
from stepgraph.grounding.subtasks import subtask_counts, sweep
from stepgraph.learning.data import training_data
from stepgraph.procedure import Procedure
from stepgraph.scoring.choice import default_method
from stepgraph.scoring.reliability import reliability
from stepgraph.scoring.results import HELD_OUT, Results
from stepgraph.storage.models import write_choice
from stepgraph.storage.reports import write_csv
from stepgraph.storage.tables import read_table


def main(run: Run) -> None:
    run.use_device()
    labelled, methods = read_table(run.table("assemble", "labelled")), run.dataset.grounding_methods
    documents = [p for p in labelled if p.split in HELD_OUT and metrics.has_entities(p)]
    features = read_features(documents, run.feature_tables("labelled"), run.dataset.regions)
    models = {name: MODELS.load(run.models / "grounding" / name) for name in methods}

    # Comparisons are made on the documents with box labels, which the baselines share with the methods.
    results, compared = Results(metrics.summarise), Results(metrics.summarise)
    predictions = {}
    for gold in progress(documents, "documents"):  # outermost, so that models share the encoders' work
        for name, model in models.items():
            predictions[name, gold.id] = predicted = model.predict(gold, features)
            counts = metrics.document_counts(gold, predicted)
            if gold.has_box_labels:
                counts |= subtask_counts(model, gold, features)
                compared.add(name, gold, counts)
            results.add(name, gold, counts)
    default = default_method(methods, "ranker")
    chosen = run.dataset.predict_with.grounding or results.choose(methods, default, ["gmper", "span"])

    # The baselines find no spans, so end to end they box those of the chosen method.
    pictured = [gold for gold in documents if gold.has_box_labels]
    for name, baseline in _baselines(run, labelled, features).items():
        for gold in pictured:
            predicted = baseline.predict(predictions[chosen, gold.id], features, keep_spans=True)
            counts = metrics.box_counts(gold, predicted) | subtask_counts(baseline, gold, features)
            results.add(name, gold, counts)
            compared.add(name, gold, counts | metrics.span_counts(gold, predicted))

    results.write(run.reports, "grounding")
    _write_comparisons(run, compared, labelled)
    _write_sweep(run, compared, [gold for gold in pictured if gold.split == "validation"], features)
    tested = [gold for gold in pictured if gold.split == "test"]
    outcomes = [own for gold in tested for own in metrics.box_outcomes(gold, predictions[chosen, gold.id])]
    write_csv(reliability(outcomes), run.reports / "grounding_calibration.csv", ["band"])
    write_choice(run.models, "grounding", chosen)


def _baselines(run: Run, labelled: list[Procedure], features: Features) -> dict[str, Grounder]:
    data = training_data(labelled, metrics.has_entities, "grounding")
    baselines: dict[str, Grounder] = {"no_box": NoBox(), "constant_box": ConstantBox.fit(data.train)}
    if run.dataset.regions.encoder == "owlvit":
        baselines["zero_shot"] = ZeroShot.fit(data.validation, features)
    return baselines


def _write_comparisons(run: Run, compared: Results, labelled: list[Procedure]) -> None:
    methods, seeds = run.dataset.grounding_methods, run.dataset.seeds("grounding")
    sizes = {
        name: len(training_data(labelled, metrics.has_entities, "grounding", methods[name].train_on).train)
        for name in seeds
    }
    against = {name: other for name, method in methods.items() if (other := method.against)}
    compared.write_comparisons(
        run.reports, "grounding", ["span", "gmper", "gold_spans"], seeds, sizes, against
    )


def _write_sweep(run: Run, compared: Results, validation: list[Procedure], features: Features) -> None:
    """Of the `seqgmper` methods that state their `regions`, the first for each number."""
    trained = {}
    for name, method in reversed(run.dataset.grounding_methods.items()):
        if method.model == "seqgmper" and (size := (method.model_extra or {}).get("regions")):
            trained[size] = [r for r in compared.rows if (r["method"], r["split"]) == (name, "validation")]
    columns = ["regions", "candidate_recall", "gmper_f1", "gold_spans_f1"]
    write_csv(sweep(validation, features, trained), run.reports / "grounding_sweep.csv", columns)


if __name__ == "__main__":
    launch(main)
