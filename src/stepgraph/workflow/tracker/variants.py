"""More examples from one labelled procedure: other authors would have drawn the steps' borders elsewhere."""

import random

from stepgraph.graph import after_lists, reduce
from stepgraph.procedure import Procedure, Step
from stepgraph.workflow.metrics import reduced_edges
from stepgraph.workflow.tracker.inputs import Groups

UNLINKED = 0.2  # how often two neighbours with no edge merge, as a share of how often two with one do


def merged_groups(procedure: Procedure, merge: float, only_steps: bool, chance: random.Random) -> Groups:
    edges, groups = reduced_edges(procedure), Groups()
    for j, line in enumerate(procedure.steps):
        if only_steps and line.is_step is False:
            continue
        if groups and chance.random() < merge * (1 if (groups[-1][-1], j) in edges else UNLINKED):
            groups[-1].append(j)
        else:
            groups.append([j])
    return groups


def regrouped_labels(procedure: Procedure, groups: Groups) -> Procedure:
    """The labels of a fully labelled procedure, with a step for each group of its lines."""
    place = {line: step for step, group in enumerate(groups) for line in group}
    kept = ((place[i], place[j]) for i, j in reduced_edges(procedure) if i in place and j in place)
    steps = []
    for group, after in zip(
        groups, after_lists(reduce((i, j) for i, j in kept if i != j), len(groups)), strict=True
    ):
        labels = {procedure.steps[line].is_step for line in group}
        steps.append(Step(text="", after=after, is_step=None if None in labels else any(labels)))
    return Procedure(id=procedure.id, steps=steps)
