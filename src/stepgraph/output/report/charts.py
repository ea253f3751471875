"""The report's charts, as positions for its template."""

from pathlib import Path
from typing import Any

import pandas as pd

from stepgraph.core.procedure import HELD_OUT
from stepgraph.evaluation.results import ALL
from stepgraph.evaluation.tables import read_csv
from stepgraph.tasks.base import Task


def intervals(reports: Path, task: Task) -> list[dict[str, Any]]:
    """Return a chart for each split and measure, over all corpora."""
    scores, charts = read_csv(reports / f"{task.name}_scores.csv"), []
    for split in HELD_OUT:
        split_scores = scores[scores["split"] == split]
        split_scores = (
            split_scores[split_scores["corpus"] == ALL]
            if (split_scores["corpus"] == ALL).any()
            else split_scores
        )
        for measure, heading in task.measures.items():
            columns = [f"{measure}_f1{suffix}" for suffix in ("", "_low", "_high")]
            rows = [
                (row["method"], row["method"] in task.baselines, *(float(row[suffix]) for suffix in columns))
                for row in split_scores.to_dict("records")
                if row.get(columns[0])
            ]
            charts += [{"title": f"{heading} on {split}", "rows": rows}] * bool(rows)
    return charts


def curves(reports: Path, task: Task, methods: list[str]) -> list[dict[str, Any]]:
    """Return each training curve as points from 0 to 100 on both axes, with the ranges they stand for."""
    charts = []
    for method in methods:
        try:
            curve = pd.read_csv(reports / "curves" / f"{task.name}_{method}.csv")
        except pd.errors.EmptyDataError:  # A method that is fitted in one go has no curve.
            continue
        x, y = curve["round"], curve["validation_f1"]
        if x.nunique() > 1:
            low, high = 5 * (y.min() // 5), min(100, 5 * (y.max() // 5) + 5)
            low = min(low, high - 5)
            points = zip(
                100 * (x - x.min()) / (x.max() - x.min()), 100 * (high - y) / (high - low), strict=True
            )
            line = " ".join(f"{left:.1f},{top:.1f}" for left, top in points)
            charts.append(
                {"method": method, "line": line, "x": (x.min(), x.max()), "y": (int(low), int(high))}
            )
    return charts
