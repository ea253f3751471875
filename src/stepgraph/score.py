"""Score predicted procedures against labelled ones, on both tasks."""

from collections.abc import Iterable

from stepgraph.errors import StepgraphError
from stepgraph.grounding import metrics as grounding
from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import Scores, measure_scores, rounded
from stepgraph.workflow import metrics as workflow


def score_predictions(gold: Iterable[Procedure], predicted: Iterable[Procedure], name: str) -> Scores:
    """Every measure that both files allow. `name` stands for the predictions in messages.

    A task is scored if any step predicts it. A step that then leaves it out has predicted none.
    """
    by_id = {procedure.id: procedure for procedure in predicted}
    pairs = []
    for truth in map(Procedure.without_predictions, gold):
        guess = by_id.get(truth.id)
        if guess is None or [step.text for step in truth.steps] != [step.text for step in guess.steps]:
            raise StepgraphError(f"{name}: has no prediction for {truth.id!r} with the same steps")
        pairs.append((truth, guess))
    if not any(truth.has_graph or grounding.has_entities(truth) for truth, _ in pairs):
        raise StepgraphError(f"{name}: cannot be scored, because the gold procedures have no labels")

    graphs = [workflow.document_counts(truth, guess) for truth, guess in pairs if truth.has_graph]
    predicts_edges = any(step.after is not None for _, guess in pairs for step in guess.steps)
    scores = workflow.summarise(graphs) if predicts_edges else measure_scores(graphs, "not_step")
    if any(grounding.has_entities(guess) for _, guess in pairs):
        scores |= grounding.summarise(grounding.document_counts(*pair) for pair in pairs)
    if not scores:
        raise StepgraphError(f"{name}: cannot be scored, because it predicts nothing that has gold labels")
    return rounded(scores)
