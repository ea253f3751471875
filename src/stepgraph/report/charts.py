"""The report's charts, as positions for its template."""

from pathlib import Path
from typing import Any

import pandas as pd

from stepgraph.dataset import BASELINES
from stepgraph.report.tables import read_csv
from stepgraph.scoring.results import ALL, HELD_OUT

HEADINGS = {"edge": "Edge F1", "far_edge": "Far-edge F1", "span": "Span F1", "gmper": "GMPER F1"}
MEASURES = {"workflow": ("edge", "far_edge"), "grounding": ("span", "gmper")}


def intervals(reports: Path, task: str) -> list[dict[str, Any]]:
    """A chart for each split and measure, over all corpora."""
    scores, charts = read_csv(reports / f"{task}_scores.csv"), []
    for split in HELD_OUT:
        own = scores[scores["split"] == split]
        own = own[own["corpus"] == ALL] if (own["corpus"] == ALL).any() else own
        for measure in MEASURES[task]:
            ends = [f"{measure}_f1{end}" for end in ("", "_low", "_high")]
            rows = [
                (row["method"], row["method"] in BASELINES[task], *(float(row[end]) for end in ends))
                for row in own.to_dict("records")
                if row.get(ends[0])
            ]
            charts += [{"title": f"{HEADINGS[measure]} on {split}", "rows": rows}] * bool(rows)
    return charts


def curves(reports: Path, task: str, methods: list[str]) -> list[dict[str, Any]]:
    """Points from 0 to 100 both ways, with the ranges that they stand for."""
    charts = []
    for method in methods:
        try:
            curve = pd.read_csv(reports / "curves" / f"{task}_{method}.csv")
        except pd.errors.EmptyDataError:  # a method that is fitted at once
            continue
        x, y = curve["round"], curve["validation_f1"]
        if x.nunique() > 1:
            low, high = 5 * (y.min() // 5), min(100, 5 * (y.max() // 5) + 5)
            low = min(low, high - 5)
            points = zip(
                100 * (x - x.min()) / (x.max() - x.min()), 100 * (high - y) / (high - low), strict=True
            )
            line = " ".join(f"{across:.1f},{down:.1f}" for across, down in points)
            charts.append(
                {"method": method, "line": line, "x": (x.min(), x.max()), "y": (int(low), int(high))}
            )
    return charts
