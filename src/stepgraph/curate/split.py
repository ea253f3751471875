"""Split long steps into sentences, and alternative methods into procedures."""

from itertools import groupby

from stepgraph.core.procedure import Procedure
from stepgraph.core.sentences import sentences


def split_long_steps(procedure: Procedure, max_sentences: int) -> Procedure:
    """Return a copy in which each step of more than `max_sentences` becomes one step per sentence.

    Each sentence keeps all of the step's media, for `align` to distribute.
    """
    steps = []
    for number, step in enumerate(procedure.steps):
        parts = sentences(step.text)
        if len(parts) > max_sentences:
            steps += [step.model_copy(update={"text": part, "split_from": number}) for part in parts]
        else:
            steps.append(step)
    return procedure.model_copy(update={"steps": steps})


def split_methods(procedure: Procedure) -> list[Procedure]:
    if procedure.sections != "methods":
        return [procedure]
    methods = groupby(procedure.steps, lambda step: step.section)
    return [
        procedure.model_copy(update={"id": f"{procedure.id}#method-{number}", "steps": list(steps)})
        for number, (_, steps) in enumerate(methods, 1)
    ]
