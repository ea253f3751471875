"""Hand-crafted features of steps and of pairs of steps, for the trees and the tracker."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stepgraph.core.procedure import Step
from stepgraph.tasks.workflow.cues import is_vessel, step_cues, things

Columns = dict[str, np.ndarray]

# Cues that mark a fresh start, and pairs of cues where the first waits for the second.
_OPENERS = ("meanwhile", "another", "heading", "opens_with_vessel", "preheats", "readies_tin")
_WAITS = (("preheats", "uses_oven"), ("readies_tin", "uses_tin"), ("sets_aside", "takes_back"))
_CONTEXT = ("opener", "readies", "fresh", "new_share", "new_vessel", "known_things")


def incidence(items: Sequence[Sequence[object]]) -> np.ndarray:
    """Which step holds which item, as (steps, items)."""
    columns = {item: k for k, item in enumerate(dict.fromkeys(item for own in items for item in own))}
    matrix = np.zeros((len(items), len(columns)), np.float32)
    for row, own in enumerate(items):
        matrix[row, [columns[item] for item in own]] = 1
    return matrix


def _handed_over(holds: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """At (i, j), how many of j's items were last seen in step i, or in i's group up to i."""
    counts = np.zeros((len(holds), len(holds)))
    for column in holds.T:
        for i, j in pairwise(np.flatnonzero(column)):
            if groups is None:
                counts[i, j] += 1
            elif groups[i] != groups[j]:
                counts[i:j, j] += groups[i:j] == groups[i]
    return counts


def _step_columns(steps: Sequence[Step], foods: np.ndarray) -> Columns:
    cues = [step_cues(step.text) for step in steps]
    own = {name: np.array([cue[name] for cue in cues]) for name in cues[0]}
    known = (foods * (foods.cumsum(0) > 1)).sum(1)
    own["known_things"], own["new_things"] = known, foods.sum(1) - known
    own["new_share"] = own["new_things"] / np.maximum(foods.sum(1), 1)
    own["new_section"] = np.array([0, *(a.section != b.section for a, b in pairwise(steps))], float)
    own["opener"] = np.max([own[name] for name in (*_OPENERS, "new_section")], 0)
    own["readies"] = np.maximum(own["preheats"], own["readies_tin"])
    own["new_vessel"] = np.max([own["new_bowl"], own["new_pan"], own["new_tin"]], 0)
    goes_on = np.max(
        [own[name] for name in ("first_adds", "first_follows", "adds_in", "pours_on", "when")], 0
    )
    starts = np.max([own["new_vessel"], own["heats_fat"], own["first_cuts"], own["together"]], 0)
    own["fresh"] = np.maximum(own["opener"], starts * (1 - goes_on) * (own["new_share"] > 0.6))
    return own


def step_and_pair_features(steps: Sequence[Step]) -> tuple[Columns, Columns]:
    """Named columns with a row for each step, and with a row for each i < j in `np.triu_indices`'s order."""
    count = len(steps)
    i, j = np.triu_indices(count, 1)
    words = [things(step.text) for step in steps]
    foods = incidence([[word for word in own if not is_vessel(word)] for own in words])
    vessels = incidence([[word for word in own if is_vessel(word)] for own in words])
    phrases = incidence([list(pairwise(own)) for own in words])
    own = _step_columns(steps, foods)

    def between(values: np.ndarray) -> np.ndarray:
        totals = values.cumsum()
        return np.asarray(totals[j - 1] - totals[i])

    columns = {"distance": j - i, "from_start": i, "to_end": count - 1 - j}

    # A run is a stretch of steps from one fresh start to the next: a guess at one branch.
    runs = own["fresh"].cumsum()
    for name, holds in (("foods", foods), ("vessels", vessels), ("phrases", phrases)):
        handed = _handed_over(holds)
        columns[f"shared_{name}"], columns[f"handed_{name}"] = (holds @ holds.T)[i, j], handed[i, j]
        columns[f"handed_earlier_{name}"] = (handed.cumsum(1) - handed)[i, j]
        columns[f"handed_later_{name}"] = (handed.sum(1, keepdims=True) - handed.cumsum(1))[i, j]
        columns[f"handed_by_nearer_{name}"] = (handed.sum(0) - handed.cumsum(0))[i, j]
        columns[f"handed_by_farther_{name}"] = (handed.cumsum(0) - handed)[i, j]
        from_run = _handed_over(holds, runs)
        columns[f"run_{name}"] = from_run[i, j]
        columns[f"run_earlier_{name}"] = (from_run.cumsum(1) - from_run)[i, j]

    joins = np.max([own["pours_on"], own["takes_back"], own["mixture"] * (1 - own["fresh"])], 0)
    columns |= {"fresh_between": between(own["fresh"]), "joins_between": between(joins)}
    columns["work_between"] = between(1 - own["readies"])
    columns["loose_end"] = own["fresh"][i + 1] * (1 - own["fresh"][j]) * (1 - own["readies"][i])
    first_handed = (columns["run_foods"] > 0) & (columns["run_earlier_foods"] == 0)
    columns["loose_end_named"] = columns["loose_end"] * first_handed
    for waits, arrives in _WAITS:
        arrival = own[arrives] * (1 - own[waits])
        columns[f"first_{arrives}"] = own[waits][i] * arrival[j] * (between(arrival) == 0)
    return own, columns


def pair_features(steps: Sequence[Step]) -> Columns:
    """The pairs' columns, with those of both steps and their inner neighbours beside them."""
    own, columns = step_and_pair_features(steps)
    i, j = np.triu_indices(len(steps), 1)
    for name, values in own.items():
        columns[f"source_{name}"], columns[f"target_{name}"] = values[i], values[j]
    for name in _CONTEXT:
        columns[f"after_source_{name}"], columns[f"before_target_{name}"] = own[name][i + 1], own[name][j - 1]
    return columns
