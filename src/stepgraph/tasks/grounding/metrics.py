"""Scores for entities and their boxes."""

from collections import Counter
from collections.abc import Iterator

from stepgraph.core.geometry import matches
from stepgraph.core.procedure import Entity, Procedure, Step
from stepgraph.core.words import Span
from stepgraph.evaluation.counts import (
    Counts,
    Rows,
    Scores,
    columns,
    count,
    defined_mean,
    measure_scores,
    pooled_f1,
)

Entities = dict[Span, Entity]


def _by_span(step: Step) -> Entities:
    return {(entity.start, entity.end): entity for entity in step.entities or []}


def same_region(gold: Entity, guess: Entity) -> bool:
    """Tell whether a guess has the gold region. Only its first box counts, so guessing many wins nothing."""
    if not gold.boxes or not guess.boxes:
        return not gold.boxes and not guess.boxes
    return (gold.image or 0) == (guess.image or 0) and bool(matches(guess.boxes[0], gold.boxes)[0])


def _boxed(entities: Entities) -> set[Span]:
    return {span for span, entity in entities.items() if entity.boxes}


def span_counts(gold: Procedure, predicted: Procedure) -> Counts:
    totals: Counter[str] = Counter()
    for step, predicted_step in zip(gold.steps, predicted.steps, strict=True):
        if step.entities is not None:
            totals.update(count("span", _by_span(step).keys(), _by_span(predicted_step).keys()))
    return dict(totals)


def _box_labelled_steps(
    gold: Procedure, predicted: Procedure
) -> Iterator[tuple[Entities, Entities, set[Span]]]:
    """Yield the gold entities, the predicted ones and the correct spans of each step with box labels."""
    for step, predicted_step in zip(gold.steps, predicted.steps, strict=True):
        if step.has_box_labels:
            truth, guess = _by_span(step), _by_span(predicted_step)
            yield truth, guess, {s for s in truth.keys() & guess.keys() if same_region(truth[s], guess[s])}


def box_counts(gold: Procedure, predicted: Procedure) -> Counts:
    totals: Counter[str] = Counter()
    for truth, guess, right in _box_labelled_steps(gold, predicted):
        totals.update(count("gmper", truth.keys(), guess.keys(), right))
        totals.update(count("boxed", _boxed(truth), _boxed(guess), right))
    return dict(totals)


def groundable_counts(gold: Procedure, predicted: Procedure) -> Counts:
    """Count the entities that have a box, wherever it is (the BGC sub-task)."""
    totals: Counter[str] = Counter()
    for truth, guess, _ in _box_labelled_steps(gold, predicted):
        totals.update(count("groundable", _boxed(truth), _boxed(guess)))
    return dict(totals)


def grounded_counts(gold: Procedure, predicted: Procedure) -> Counts:
    """Count the boxes of the entities that truly have one (the GPE sub-task)."""
    totals: Counter[str] = Counter()
    for truth, guess, right in _box_labelled_steps(gold, predicted):
        totals.update(count("grounded", _boxed(truth), _boxed(truth) & _boxed(guess), right))
    return dict(totals)


def box_outcomes(gold: Procedure, predicted: Procedure) -> list[tuple[float, bool]]:
    """Return the score of each first box whose span is right, and whether the box is right."""
    return [
        (entity.box_scores[0], span in right)
        for truth, guess, right in _box_labelled_steps(gold, predicted)
        for span, entity in guess.items()
        if span in truth and entity.box_scores
    ]


def document_counts(gold: Procedure, predicted: Procedure) -> Counts:
    return span_counts(gold, predicted) | box_counts(gold, predicted)


def gold_span_counts(gold: Procedure, predicted: Procedure) -> Counts:
    """Return the GMPER counts of a prediction that was given the gold spans, as `gold_spans`."""
    counts = box_counts(gold, predicted).items()
    return {name.replace("gmper", "gold_spans"): value for name, value in counts if name.startswith("gmper")}


def selection_score(rows: Rows) -> float:
    """Return the mean of span F1 and GMPER F1, as far as there are labels for them, and otherwise NaN.

    Few documents have boxes, so GMPER F1 alone is too noisy to choose an epoch by.
    """
    rows = list(rows)
    return defined_mean(pooled_f1(columns(rows, measure)) for measure in ("span", "gmper"))


def summarise(rows: Rows) -> Scores:
    rows = list(rows)
    scores = measure_scores(rows, "boxed") | measure_scores(rows, "gold_spans")
    for measure in ("span", "gmper", "groundable", "grounded"):
        scores |= measure_scores(rows, measure, detailed=True)
    if boxed := sum(row.get("candidate_gold", 0) for row in rows):
        scores["candidate_recall"] = 100 * sum(row.get("candidate_hits", 0) for row in rows) / boxed
    return scores
