"""Inter-annotator agreement, on the documents that two or more people have labelled."""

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
    """Return Cohen's kappa, or None where it is not defined."""
    total = table.total()
    first, second = table[True, True] + table[True, False], table[True, True] + table[False, True]
    expected = first * second + (total - first) * (total - second)
    observed = (table[True, True] + table[False, False]) * total
    return None if expected == total**2 else (observed - expected) / (total**2 - expected)


def _f1(table: Table) -> float | None:
    both = 2 * table[True, True]
    return both / (both + table[True, False] + table[False, True]) if table.total() else None


def _share(table: Table) -> float | None:
    return table[True, True] / table.total() if table.total() else None


def _both(a: Labels, b: Labels, layer: Layer) -> Iterator[tuple[int, StepLabel, StepLabel]]:
    pairs = enumerate(zip(a.steps, b.steps, strict=True))
    return ((j, s, t) for j, (s, t) in pairs if s.holds(layer) and t.holds(layer))


def _alignment(a: Labels, b: Labels) -> Answers:
    """Yield both answers for each pair of a step and an offered image (MM-ReS section 3.3)."""
    chosen = (image for step in a.steps + b.steps for image in step.images or [])
    images = {*(a.offered or []), *(b.offered or []), *chosen}
    for _, s, t in _both(a, b, "images"):
        yield from ((image in (s.images or []), image in (t.images or [])) for image in images)


def _steps(a: Labels, b: Labels) -> Answers:
    return ((bool(s.is_step), bool(t.is_step)) for _, s, t in _both(a, b, "is_step"))


def _dependencies(a: Labels, b: Labels) -> Answers:
    """Return both answers for each pair of steps in the reduced graphs (MM-ReS section 3.4)."""
    first, second = (reduce(edges_of(step.after for step in labels.steps)) for labels in (a, b))
    return (((i, j) in first, (i, j) in second) for j, _, _ in _both(a, b, "after") for i in range(j))


def _spans(a: Labels, b: Labels) -> Answers:
    for _, s, t in _both(a, b, "entities"):
        first, second = ({(e.start, e.end) for e in step.entities or []} for step in (s, t))
        yield from ((span in first, span in second) for span in first | second)


def _boxes(a: Labels, b: Labels) -> Answers:
    """Yield whether the boxes agree, for each span that both labellers marked."""
    for _, s, t in _both(a, b, "boxes"):
        by_span = {(e.start, e.end): e for e in t.entities or [] if e.boxes is not None}
        for e in s.entities or []:
            if e.boxes is not None and (e.start, e.end) in by_span:
                yield True, same_boxes(e, by_span[e.start, e.end])


MEASURES: dict[str, tuple[Layer, Callable[[Labels, Labels], Answers], Callable[[Table], float | None]]] = {
    "alignment kappa": ("images", _alignment, kappa),
    "not-a-step kappa": ("is_step", _steps, kappa),
    "dependency kappa": ("after", _dependencies, kappa),
    "span F1": ("entities", _spans, _f1),
    "box agreement": ("boxes", _boxes, _share),
}


def agreement(submissions: Mapping[str, Sequence[Labels]]) -> Iterator[Agreement]:
    """Yield each measure for each pair of labellers, and pooled as "all" if there are several pairs."""
    for measure, (layer, answers, summarise) in MEASURES.items():
        tables: dict[str, Table] = defaultdict(Counter)
        documents: dict[str, set[str]] = defaultdict(set)
        for id_, document_labels in submissions.items():
            for a, b in combinations(ballots(document_labels, layer), 2):
                table = Counter(answers(a, b))
                for name in (f"{a.labeller} and {b.labeller}", "all"):
                    tables[name] += table
                    documents[name].add(id_)
        for name in sorted(tables.keys() - {"all"}) + ["all"] * (len(tables) > 2):
            yield Agreement(
                name, measure, summarise(tables[name]), len(documents[name]), tables[name].total()
            )
