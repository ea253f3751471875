"""Score predicted procedures against labelled ones, on both tasks."""

from collections.abc import Iterable

from stepgraph.errors import StepgraphError
from stepgraph.grounding import metrics as grounding
from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import Scores, rounded
from stepgraph.workflow import metrics as workflow


def score_predictions(gold: Iterable[Procedure], predicted: Iterable[Procedure], name: str) -> Scores:
    """Every measure that the gold labels allow. `name` stands for the predictions in messages."""
    by_id = {procedure.id: procedure for procedure in predicted}
    graphs, entities = [], []
    for truth in map(Procedure.without_predictions, gold):
        guess = by_id.get(truth.id)
        if guess is None or [step.text for step in truth.steps] != [step.text for step in guess.steps]:
            raise StepgraphError(f"{name}: has no prediction for {truth.id!r} with the same steps")
        if truth.has_graph:
            graphs.append(workflow.document_counts(truth, guess))
        entities.append(grounding.document_counts(truth, guess))
    if not graphs and not any(entities):
        raise StepgraphError(f"{name}: cannot be scored, because the gold procedures have no labels")
    return rounded(workflow.summarise(graphs) | grounding.summarise(entities))
