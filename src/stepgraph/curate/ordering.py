"""Monotonic alignment: each item of a sequence gets a place that is no earlier than the previous item's."""

import numpy as np


def probabilities(scores: np.ndarray, coverage_bonus: float) -> np.ndarray:
    """Return the probability of each (item, place), summed over all monotonic alignments.

    An alignment's log-odds are the sum of its scores, plus the bonus for each place that it uses.
    """

    def forward(rows: np.ndarray) -> np.ndarray:
        totals = np.zeros_like(rows)
        for item in range(1, len(rows)):
            staying = totals[item - 1] + rows[item - 1]
            moving = np.append(-np.inf, np.logaddexp.accumulate(staying)[:-1]) + coverage_bonus
            totals[item] = np.logaddexp(staying, moving)
        return totals

    totals = forward(scores) + scores + forward(scores[::-1, ::-1])[::-1, ::-1]
    return np.asarray(np.exp(totals - np.logaddexp.reduce(totals, 1, keepdims=True)))


def best_order(scores: np.ndarray) -> list[int]:
    """Return each item's place in the monotonic alignment with the highest total score."""
    totals = scores.copy()
    for item in range(1, len(scores)):
        totals[item] += np.maximum.accumulate(totals[item - 1])
    path = [scores.shape[1] - 1]
    for row in totals[::-1]:
        path.append(int(row[: path[-1] + 1].argmax()))
    return path[:0:-1]
