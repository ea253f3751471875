"""SeqGMPER's sub-tasks, in which a model is given part of the answer, and its sweep over K."""

from collections.abc import Mapping, Sequence

from stepgraph.features.table import Features
from stepgraph.grounding import metrics
from stepgraph.grounding.base import Grounder
from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import Counts, Rows, rounded

SWEEP = (5, 10, 20, 50)


def subtask_counts(model: Grounder, gold: Procedure, features: Features) -> Counts:
    """With the gold spans; then told too that they are all visible; and what its candidates allow."""
    given_spans = model.predict(gold, features, keep_spans=True)
    given_visible = model.assuming_visible().predict(gold, features, keep_spans=True)
    return (
        metrics.gold_span_counts(gold, given_spans)
        | metrics.groundable_counts(gold, given_spans)
        | metrics.grounded_counts(gold, given_visible)
        | metrics.candidate_counts(gold, features, model.candidates)
    )


def sweep(
    documents: Sequence[Procedure], features: Features, trained: Mapping[int, Rows]
) -> list[dict[str, float]]:
    """A row for each K: the recall of the first K regions, and the scores of a model that had only those."""
    table = []
    for size in sorted({*SWEEP, *trained}):
        first = {path: image._replace(boxes=image.boxes[:size]) for path, image in features.items()}
        scores = metrics.summarise(trained.get(size, []))
        scores |= metrics.summarise(metrics.candidate_counts(gold, first) for gold in documents)
        wanted = ("candidate_recall", "gmper_f1", "gold_spans_f1")
        table.append({"regions": size} | rounded({name: scores[name] for name in wanted if name in scores}))
    return table
