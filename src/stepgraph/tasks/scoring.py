"""Score predicted procedures against labelled ones, on every task."""

from collections.abc import Iterable

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.evaluation.counts import Scores, rounded
from stepgraph.tasks.registry import TASKS


def score_predictions(gold: Iterable[Procedure], predicted: Iterable[Procedure], name: str) -> Scores:
    """Return every measure that both files allow. `name` stands for the predictions in messages.

    A task is scored if any step predicts it. A step that then leaves it out has predicted none.
    """
    by_id = {procedure.id: procedure for procedure in predicted}
    pairs = []
    for truth in map(Procedure.without_predictions, gold):
        guess = by_id.get(truth.id)
        if guess is None or [step.text for step in truth.steps] != [step.text for step in guess.steps]:
            raise StepgraphError(f"{name}: has no prediction for {truth.id!r} with the same steps")
        pairs.append((truth, guess))
    if not any(task.can_score(truth) for task in TASKS for truth, _ in pairs):
        raise StepgraphError(f"{name}: cannot be scored, because the gold procedures have no labels")
    scores = {measure: value for task in TASKS for measure, value in task.score(pairs).items()}
    if not scores:
        raise StepgraphError(f"{name}: cannot be scored, because it predicts nothing that has gold labels")
    return rounded(scores)
