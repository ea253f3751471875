"""What a trainer is given, and what it reports."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure

Curve = list[tuple[int, float]]  # rounds of training, and the validation F1 after them


class TrainingData(NamedTuple):
    """There is no field for the test split, so no trainer can see it."""

    train: list[Procedure]
    validation: list[Procedure]


def training_data(
    procedures: Iterable[Procedure], usable: Callable[[Procedure], bool], task: str
) -> TrainingData:
    chosen = [p for p in map(Procedure.without_predictions, procedures) if usable(p)]
    data = TrainingData(*([p for p in chosen if p.split == split] for split in TrainingData._fields))
    if not data.train:
        raise StepgraphError(f"no document in the training split has labels for {task}")
    return data
