"""Hand-crafted features of steps and of pairs of steps, for the trees and the tracker."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stepgraph.core.procedure import Step
from stepgraph.tasks.workflow.cues import is_vessel, step_cues, things

Columns = dict[str, np.ndarray]

# An opener marks a fresh start. In each pair of `_WAITS`, the first cue waits for the second.
_OPENERS = ("meanwhile", "another", "heading", "opens_with_vessel", "preheats", "readies_tin")
_WAITS = (("preheats", "uses_oven"), ("readies_tin", "uses_tin"), ("sets_aside", "takes_back"))
_CONTEXT = ("opener", "readies", "fresh", "new_share", "new_vessel", "known_things")


def incidence(items: Sequence[Sequence[object]]) -> np.ndarray:
    """Return a matrix of (steps, items) that says which step holds which item."""
    columns = {
        item: k for k, item in enumerate(dict.fromkeys(item for step_items in items for item in step_items))
    }
    matrix = np.zeros((len(items), len(columns)), np.float32)
    for row, step_items in enumerate(items):
        matrix[row, [columns[item] for item in step_items]] = 1
    return matrix


def _handed_over(occurrences: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Count, at (i, j), the items of j that last occurred in step i, or in i's group up to i."""
    counts = np.zeros((len(occurrences), len(occurrences)))
    for column in occurrences.T:
        for i, j in pairwise(np.flatnonzero(column)):
            if groups is None:
                counts[i, j] += 1
            elif groups[i] != groups[j]:
                counts[i:j, j] += groups[i:j] == groups[i]
    return counts


def _step_columns(steps: Sequence[Step], foods: np.ndarray) -> Columns:
    cues = [step_cues(step.text) for step in steps]
    columns = {name: np.array([cue[name] for cue in cues]) for name in cues[0]}
    known = (foods * (foods.cumsum(0) > 1)).sum(1)
    columns["known_things"], columns["new_things"] = known, foods.sum(1) - known
    columns["new_share"] = columns["new_things"] / np.maximum(foods.sum(1), 1)
    columns["new_section"] = np.array([0, *(a.section != b.section for a, b in pairwise(steps))], float)
    columns["opener"] = np.max([columns[name] for name in (*_OPENERS, "new_section")], 0)
    columns["readies"] = np.maximum(columns["preheats"], columns["readies_tin"])
    columns["new_vessel"] = np.max([columns["new_bowl"], columns["new_pan"], columns["new_tin"]], 0)
    continues = np.max(
        [columns[name] for name in ("first_adds", "first_follows", "adds_in", "pours_on", "when")], 0
    )
    starts = np.max(
        [columns["new_vessel"], columns["heats_fat"], columns["first_cuts"], columns["together"]], 0
    )
    columns["fresh"] = np.maximum(columns["opener"], starts * (1 - continues) * (columns["new_share"] > 0.6))
    return columns


def step_and_pair_features(steps: Sequence[Step]) -> tuple[Columns, Columns]:
    """Return named columns for the steps, and for the pairs i < j in `np.triu_indices`'s order."""
    count = len(steps)
    i, j = np.triu_indices(count, 1)
    words = [things(step.text) for step in steps]
    foods = incidence([[word for word in stems if not is_vessel(word)] for stems in words])
    vessels = incidence([[word for word in stems if is_vessel(word)] for stems in words])
    phrases = incidence([list(pairwise(stems)) for stems in words])
    step_columns = _step_columns(steps, foods)

    def between(values: np.ndarray) -> np.ndarray:
        totals = values.cumsum()
        return np.asarray(totals[j - 1] - totals[i])

    columns = {"distance": j - i, "from_start": i, "to_end": count - 1 - j}

    # A run is a stretch of steps from one fresh start to the next: a guess at one branch.
    runs = step_columns["fresh"].cumsum()
    for name, occurrences in (("foods", foods), ("vessels", vessels), ("phrases", phrases)):
        handed = _handed_over(occurrences)
        columns[f"shared_{name}"], columns[f"handed_{name}"] = (
            (occurrences @ occurrences.T)[i, j],
            handed[i, j],
        )
        columns[f"handed_earlier_{name}"] = (handed.cumsum(1) - handed)[i, j]
        columns[f"handed_later_{name}"] = (handed.sum(1, keepdims=True) - handed.cumsum(1))[i, j]
        columns[f"handed_by_nearer_{name}"] = (handed.sum(0) - handed.cumsum(0))[i, j]
        columns[f"handed_by_farther_{name}"] = (handed.cumsum(0) - handed)[i, j]
        from_run = _handed_over(occurrences, runs)
        columns[f"run_{name}"] = from_run[i, j]
        columns[f"run_earlier_{name}"] = (from_run.cumsum(1) - from_run)[i, j]

    joins = np.max(
        [
            step_columns["pours_on"],
            step_columns["takes_back"],
            step_columns["mixture"] * (1 - step_columns["fresh"]),
        ],
        0,
    )
    columns |= {"fresh_between": between(step_columns["fresh"]), "joins_between": between(joins)}
    columns["work_between"] = between(1 - step_columns["readies"])
    columns["loose_end"] = (
        step_columns["fresh"][i + 1] * (1 - step_columns["fresh"][j]) * (1 - step_columns["readies"][i])
    )
    first_handed = (columns["run_foods"] > 0) & (columns["run_earlier_foods"] == 0)
    columns["loose_end_named"] = columns["loose_end"] * first_handed
    for waits, arrives in _WAITS:
        arrival = step_columns[arrives] * (1 - step_columns[waits])
        columns[f"first_{arrives}"] = step_columns[waits][i] * arrival[j] * (between(arrival) == 0)
    return step_columns, columns


def pair_features(steps: Sequence[Step]) -> Columns:
    """Return the pairs' columns, with those of both steps and their inner neighbours beside them."""
    step_columns, columns = step_and_pair_features(steps)
    i, j = np.triu_indices(len(steps), 1)
    for name, values in step_columns.items():
        columns[f"source_{name}"], columns[f"target_{name}"] = values[i], values[j]
    for name in _CONTEXT:
        columns[f"after_source_{name}"], columns[f"before_target_{name}"] = (
            step_columns[name][i + 1],
            step_columns[name][j - 1],
        )
    return columns
