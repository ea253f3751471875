"""Score every grounding method beside the baselines, and choose the one that predictions use."""

from stages._run import Run, launch
from stepgraph.console import progress
from stepgraph.features.table import read_features
from stepgraph.grounding import metrics
from stepgraph.grounding.base import Grounder
from stepgraph.grounding.baselines import ConstantBox, NoBox, ZeroShot
from stepgraph.grounding.models import MODELS
from stepgraph.learning.data import training_data
from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import Counts
from stepgraph.scoring.results import HELD_OUT, Results
from stepgraph.storage.models import write_choice
from stepgraph.storage.tables import read_table


def main(run: Run) -> None:
    labelled = read_table(run.table("assemble", "labelled"))
    documents = [p for p in labelled if p.split in HELD_OUT and metrics.has_entities(p)]
    features = read_features(documents, run.feature_tables("labelled"))
    results = Results(metrics.summarise)

    def given_spans(model: Grounder, gold: Procedure) -> Counts:
        predicted = model.predict(gold, features, keep_spans=True)
        return metrics.gold_span_counts(gold, predicted) | metrics.candidate_counts(gold, features)

    predictions = {}
    for name in run.dataset.grounding_methods:
        model = MODELS.load(run.models / "grounding" / name)
        for gold in progress(documents, name):
            predictions[name, gold.id] = predicted = model.predict(gold, features)
            counts = metrics.document_counts(gold, predicted)
            results.add(name, gold, counts | given_spans(model, gold) if gold.has_box_labels else counts)
    chosen = run.dataset.predict_with.grounding or results.best(
        run.dataset.grounding_methods, metrics.selection_score
    )

    # The baselines find no spans, so end to end they box those of the chosen method.
    data = training_data(labelled, metrics.has_entities, "grounding")
    baselines = {
        "no_box": NoBox(),
        "constant_box": ConstantBox.fit(data.train),
        "zero_shot": ZeroShot.fit(data.validation, features),
    }
    for name, baseline in baselines.items():
        for gold in documents:
            if gold.has_box_labels:
                predicted = baseline.predict(predictions[chosen, gold.id], features, keep_spans=True)
                results.add(name, gold, metrics.box_counts(gold, predicted) | given_spans(baseline, gold))
    results.write(run.reports, "grounding")
    write_choice(run.models, "grounding", chosen)


if __name__ == "__main__":
    launch(main)
