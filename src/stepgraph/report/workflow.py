"""The workflow experiments: MM-ReS's Table 3, means over seeds, and paired comparisons."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from stepgraph.dataset import Method
from stepgraph.report.tables import calibration_table, markdown, mean_tables, read_csv, score_tables

PAPER = {
    "t1": "T1 hand-crafted features",
    "t2": "T2 BERT pairwise",
    "t3": "T3 instruction encoder",
    "i1": "I1 image similarity",
    "i2": "I2 feed-forward",
    "i3": "I3 image encoder",
    "m1": "M1 hand-crafted features",
    "m2": "M2 MMBT pairwise",
    "m3": "M3 concatenation",
    "m4": "M4 MMBT",
}
_PARTS = {"precision": "P", "recall": "R", "f1": "F1"}
_F1 = {"edge_f1": "edge F1", "far_edge_f1": "far-edge F1"}


def table_3(reports: Path, methods: Mapping[str, Method], chosen: str) -> str:
    """On the test split, between the chain and the chosen method. Nothing, if there are none to compare."""
    names = {
        name: title for model, title in PAPER.items() for name in methods if methods[name].model == model
    }
    scores = read_csv(reports / "workflow_scores.csv").query("split == 'test'")
    if len(names) < 2 or scores.empty:
        return ""
    order = {name: place for place, name in enumerate(dict.fromkeys(["chain", *names, chosen]))}
    scores = scores[scores["method"].isin(order)].assign(place=lambda rows: rows["method"].map(order))
    scores = scores.sort_values(["corpus", "place"])
    table = pd.DataFrame({"corpus": scores["corpus"].mask(scores.duplicated("corpus"), "")})
    table["method"] = [f"{names[name]} ({name})" if name in names else name for name in scores["method"]]
    for level in ("edge", "recipe"):
        for part, heading in _PARTS.items():
            table[f"{level} {heading}"] = scores.get(f"{level}_{part}", "")
    for heading in _PARTS.values():
        both = table[[f"edge {heading}", f"recipe {heading}"]].apply(pd.to_numeric)
        table[f"average {heading}"] = both.mean(axis=1, skipna=False).round(1).astype(object).fillna("")
    table["far-edge F1"] = scores.get("far_edge_f1", "")
    return markdown(table)


def means(reports: Path, methods: Mapping[str, Method]) -> dict[str, str]:
    return mean_tables(read_csv(reports / "workflow_means.csv"), methods, _F1, "edge_f1")


def differences(reports: Path) -> dict[str, str]:
    return score_tables(read_csv(reports / "workflow_differences.csv"), {"against": "less", **_F1}, to=" to ")


def calibration(reports: Path) -> str:
    return calibration_table(reports / "workflow_calibration.csv", "edges")
