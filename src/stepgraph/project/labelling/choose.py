"""Which documents to label next."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from statistics import fmean
from typing import Literal, NamedTuple

from stepgraph.core.files import digest
from stepgraph.core.procedure import HELD_OUT, Procedure
from stepgraph.curate.statistics import group_by

Strategy = Literal["uncertainty", "random"]


class Choice(NamedTuple):
    procedure: Procedure  # with predictions, unless it is held out
    uncertainty: float | None
    labellers: int


def uncertainty(predicted: Procedure) -> float:
    """Return the share of a document's edges and boxes that the models expect to be wrong."""
    scores = [score for step in predicted.steps for score in step.after_scores or []]
    scores += [e.box_scores[0] for step in predicted.steps for e in step.entities or [] if e.box_scores]
    return 1 - fmean(scores) if scores else 0


def choose(pool: Sequence[Procedure], count: int, twice: float, by: Strategy, seed: int = 0) -> list[Choice]:
    """Choose `count` documents to label, of which the share `twice` get two labellers.

    Held-out documents keep their share of the pool. They are chosen at random, and carry no predictions.
    """

    def shuffled(procedures: Iterable[Procedure], purpose: str) -> list[Procedure]:
        return sorted(procedures, key=lambda p: digest(f"{purpose} {seed} {p.id}"))

    held_out = shuffled((p for p in pool if p.split in HELD_OUT), "label")
    held_out = held_out[: round(count * len(held_out) / max(len(pool), 1))]
    ranked = shuffled((p for p in pool if p.split not in HELD_OUT), "label")
    if by == "uncertainty":
        ranked.sort(key=uncertainty, reverse=True)
    by_site = (group_by(group, _topic).values() for group in group_by(ranked, lambda p: p.source).values())
    train = _round_robin(map(_round_robin, by_site))[: count - len(held_out)]

    chosen = train + held_out
    doubled = {p.id for p in shuffled(chosen, "twice")[: round(twice * len(chosen))]}
    return [
        *(Choice(p, round(uncertainty(p), 3), 1 + (p.id in doubled)) for p in train),
        *(Choice(p.without_labels(), None, 1 + (p.id in doubled)) for p in held_out),
    ]


def _topic(procedure: Procedure) -> str:
    return procedure.topics[-1].casefold() if procedure.topics else ""


def _round_robin(groups: Iterable[list[Procedure]]) -> list[Procedure]:
    """Return each group's first item, then each group's second, and so on."""
    return [procedure for procedure in chain.from_iterable(zip_longest(*groups)) if procedure]
