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
from stepgraph.scoring.results import HELD_OUT, Results
from stepgraph.storage.models import write_choice
from stepgraph.storage.tables import read_table


def main(run: Run) -> None:
    labelled = read_table(run.table("assemble", "labelled"))
    documents = [p for p in labelled if p.split in HELD_OUT and metrics.has_entities(p)]
    features = read_features(documents, run.feature_tables("labelled"))
    results = Results(metrics.summarise)

    def score(name: str, model: Grounder, predictions: list[Procedure]) -> None:
        for gold, predicted in zip(documents, predictions, strict=True):
            counts = metrics.document_counts(gold, predicted)
            if any(step.has_box_labels for step in gold.steps):
                counts |= metrics.gold_span_counts(gold, model.predict(gold, features, keep_spans=True))
                counts |= metrics.candidate_counts(gold, features)
            results.add(name, gold, counts)

    predictions = {}
    for name in run.dataset.grounding_methods:
        model = MODELS.load(run.models / "grounding" / name)
        predictions[name] = [model.predict(gold, features) for gold in progress(documents, name)]
        score(name, model, predictions[name])
    chosen = run.dataset.predict_with.grounding or results.best(predictions, metrics.selection_score)

    # The baselines find no spans, so end to end they box those of the chosen method.
    data = training_data(labelled, metrics.has_entities, "grounding")
    baselines = {
        "no_box": NoBox(),
        "constant_box": ConstantBox.fit(data.train),
        "zero_shot": ZeroShot.fit(data.validation, features),
    }
    for name, baseline in baselines.items():
        score(name, baseline, [baseline.predict(p, features, keep_spans=True) for p in predictions[chosen]])
    results.write(run.reports, "grounding")
    write_choice(run.models, "grounding", chosen)


if __name__ == "__main__":
    launch(main)
