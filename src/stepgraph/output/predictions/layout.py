"""The layout of a graph's steps on a grid. Steps in one row do not need each other."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import mean
from typing import NamedTuple

from stepgraph.core.graph import Edge


class Cell(NamedTuple):
    row: int
    column: int


def layout(steps: Iterable[int], edges: Iterable[Edge]) -> dict[int, Cell]:
    """Place each step in the first row after all the steps that it needs.

    A step keeps its column empty down to the last step that needs it, so no edge runs behind a step.
    """
    needs = defaultdict(list)
    for i, j in edges:
        needs[j].append(i)
    rows: dict[int, int] = {}
    for j in sorted(steps):
        rows[j] = max((rows[i] + 1 for i in needs[j]), default=0)
    free_from = {j: row + 1 for j, row in rows.items()}
    for j in rows:
        for i in needs[j]:
            free_from[i] = max(free_from[i], rows[j])

    cells: dict[int, Cell] = {}
    columns: list[int] = []  # the row from which each is free
    for j in sorted(rows, key=lambda j: (rows[j], len(needs[j]), j)):
        ideal = mean(cells[i].column for i in needs[j]) if needs[j] else len(columns)
        if not (free := [column for column, row in enumerate(columns) if row <= rows[j]]):
            free, columns = [len(columns)], [*columns, 0]
        cells[j] = Cell(rows[j], column := min(free, key=lambda candidate: abs(candidate - ideal)))
        columns[column] = free_from[j]
    return cells
