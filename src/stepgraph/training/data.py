"""What a trainer is given, and what it reports."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import digest
from stepgraph.core.methods import Selection
from stepgraph.core.procedure import Procedure

Curve = list[tuple[int, float]]  # rounds of training, and the validation F1 after them, or NaN for none


class TrainingData(NamedTuple):
    """The training and validation splits. The test split is left out, so that no trainer can see it."""

    train: list[Procedure]
    validation: list[Procedure]


def _selected(procedures: list[Procedure], selection: Selection) -> list[Procedure]:
    corpora = {p.corpus for p in procedures}
    if unknown := [name for name in selection.corpora or [] if name not in corpora]:
        raise StepgraphError(
            f"train_on.corpora: no training document with these labels is from {unknown[0]!r}"
        )
    matching = [
        p
        for p in procedures
        if p.corpus in (selection.corpora or corpora) and (p.all_images or not selection.with_images)
    ]
    # Ranking by a hash makes a larger share contain every smaller one. The hash is salted, because the
    # splits are assigned by a hash of the id too.
    ranked = sorted((p.id for p in matching), key=lambda id_: digest(f"share {id_}"))
    kept = set(ranked[: math.ceil(selection.share * len(ranked))])
    return [p for p in matching if p.id in kept]


def training_data(
    procedures: Iterable[Procedure],
    usable: Callable[[Procedure], bool],
    task: str,
    selection: Selection | None = None,
) -> TrainingData:
    labelled = [p for p in map(Procedure.without_predictions, procedures) if usable(p)]
    data = TrainingData(*([p for p in labelled if p.split == split] for split in TrainingData._fields))
    if selection:
        data = data._replace(train=_selected(data.train, selection))
    if not data.train:
        part = "that `train_on` selects" if selection else "in the training split"
        raise StepgraphError(f"no document {part} has labels for {task}")
    return data
