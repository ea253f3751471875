"""How far labellers agree, on the documents that two of them have labelled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from stepgraph.core.graph import edges_of, reduce
from stepgraph.labels.standoff import Labels, Layer, StepLabel
from stepgraph.labels.store import ballots
from stepgraph.labels.votes import same_boxes

Table = Counter[tuple[bool, bool]]  # how often two labellers gave each pair of answers
Answers = Iterator[tuple[bool, bool]]


class Agreement(NamedTuple):
    labellers: str
    measure: str
    value: float | None  # None where it is not defined
    documents: int
    decisions: int


def kappa(table: Table) -> float | None:
    """Cohen's."""
    total = table.total()
    first, second = table[True, True] + table[True, False], table[True, True] + table[False, True]
    by_chance = first * second + (total - first) * (total - second)
    agreed = (table[True, True] + table[False, False]) * total
    return None if by_chance == total**2 else (agreed - by_chance) / (total**2 - by_chance)


def _f1(table: Table) -> float | None:
    both = 2 * table[True, True]
    return both / (both + table[True, False] + table[False, True]) if table.total() else None


def _share(table: Table) -> float | None:
    return table[True, True] / table.total() if table.total() else None


def _both(a: Labels, b: Labels, layer: Layer) -> Iterator[tuple[int, StepLabel, StepLabel]]:
    pairs = enumerate(zip(a.steps, b.steps, strict=True))
    return ((j, s, t) for j, (s, t) in pairs if s.holds(layer) and t.holds(layer))


def _alignment(a: Labels, b: Labels) -> Answers:
    """Over all pairs of a step and an image on offer (MM-ReS section 3.3)."""
    chosen = (image for step in a.steps + b.steps for image in step.images or [])
    images = {*(a.offered or []), *(b.offered or []), *chosen}
    for _, s, t in _both(a, b, "images"):
        yield from ((image in (s.images or []), image in (t.images or [])) for image in images)


def _steps(a: Labels, b: Labels) -> Answers:
    return ((bool(s.is_step), bool(t.is_step)) for _, s, t in _both(a, b, "is_step"))


def _dependencies(a: Labels, b: Labels) -> Answers:
    """Over all pairs of steps (section 3.4), in the reduced graphs."""
    ours, theirs = (reduce(edges_of(step.after for step in own.steps)) for own in (a, b))
    return (((i, j) in ours, (i, j) in theirs) for j, _, _ in _both(a, b, "after") for i in range(j))


def _spans(a: Labels, b: Labels) -> Answers:
    for _, s, t in _both(a, b, "entities"):
        ours, theirs = ({(e.start, e.end) for e in own.entities or []} for own in (s, t))
        yield from ((span in ours, span in theirs) for span in ours | theirs)


def _boxes(a: Labels, b: Labels) -> Answers:
    """Over the spans that both have."""
    for _, s, t in _both(a, b, "boxes"):
        theirs = {(e.start, e.end): e for e in t.entities or [] if e.boxes is not None}
        for e in s.entities or []:
            if e.boxes is not None and (e.start, e.end) in theirs:
                yield True, same_boxes(e, theirs[e.start, e.end])


MEASURES: dict[str, tuple[Layer, Callable[[Labels, Labels], Answers], Callable[[Table], float | None]]] = {
    "alignment kappa": ("images", _alignment, kappa),
    "not-a-step kappa": ("is_step", _steps, kappa),
    "dependency kappa": ("after", _dependencies, kappa),
    "span F1": ("entities", _spans, _f1),
    "box agreement": ("boxes", _boxes, _share),
}


def agreement(submissions: Mapping[str, Sequence[Labels]]) -> Iterator[Agreement]:
    """For each pair of labellers, and pooled as "all" if there are several pairs."""
    for measure, (layer, answers, summarise) in MEASURES.items():
        tables: dict[str, Table] = defaultdict(Counter)
        documents: dict[str, set[str]] = defaultdict(set)
        for id_, own in submissions.items():
            for a, b in combinations(ballots(own, layer), 2):
                table = Counter(answers(a, b))
                for name in (f"{a.labeller} and {b.labeller}", "all"):
                    tables[name] += table
                    documents[name].add(id_)
        for name in sorted(tables.keys() - {"all"}) + ["all"] * (len(tables) > 2):
            yield Agreement(
                name, measure, summarise(tables[name]), len(documents[name]), tables[name].total()
            )
