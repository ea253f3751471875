"""The workflow experiments: MM-ReS's Table 3, means over seeds, and paired comparisons."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from stepgraph.core.methods import Method
from stepgraph.core.templates import render_markdown
from stepgraph.evaluation.tables import calibration_table, markdown, mean_tables, read_csv, score_tables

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
_COLUMNS = {
    "edge_f1": "edge F1",
    "edge_precision": "P",
    "edge_recall": "R",
    "far_edge_f1": "far-edge F1",
    "recipe_f1": "recipe F1",
    "recipe_precision": "recipe P",
    "recipe_recall": "recipe R",
    "not_step_f1": "not-a-step F1",
}
_PARTS = {"precision": "P", "recall": "R", "f1": "F1"}
_F1 = {"edge_f1": "edge F1", "far_edge_f1": "far-edge F1"}


def section(reports: Path, methods: Mapping[str, Method], chosen: str) -> str:
    """Return the section as Markdown."""
    differences = read_csv(reports / "workflow_differences.csv")
    return render_markdown(
        __package__,
        "section.md.jinja",
        chosen=chosen,
        scores=score_tables(read_csv(reports / "workflow_scores.csv"), _COLUMNS),
        table_3=_table_3(reports, methods, chosen),
        means=mean_tables(read_csv(reports / "workflow_means.csv"), methods, _F1, "edge_f1"),
        differences=score_tables(differences, {"against": "less", **_F1}, to=" to "),
        calibration=calibration_table(reports / "workflow_calibration.csv", "edges"),
    )


def _table_3(reports: Path, methods: Mapping[str, Method], chosen: str) -> str:
    """Return the test scores of the paper's methods, between the chain's and the chosen method's.

    The text is empty if there are none to compare.
    """
    names = {
        name: title for model, title in PAPER.items() for name in methods if methods[name].model == model
    }
    scores = read_csv(reports / "workflow_scores.csv").query("split == 'test'")
    if len(names) < 2 or scores.empty:
        return ""
    order = {name: position for position, name in enumerate(dict.fromkeys(["chain", *names, chosen]))}
    scores = scores[scores["method"].isin(order)].assign(place=lambda rows: rows["method"].map(order))
    scores = scores.sort_values(["corpus", "place"])
    table = pd.DataFrame({"corpus": scores["corpus"].mask(scores.duplicated("corpus"), "")})
    table["method"] = [f"{names[name]} ({name})" if name in names else name for name in scores["method"]]
    for level in ("edge", "recipe"):
        for part, heading in _PARTS.items():
            table[f"{level} {heading}"] = scores.get(f"{level}_{part}", "")
    for heading in _PARTS.values():
        levels = table[[f"edge {heading}", f"recipe {heading}"]].apply(pd.to_numeric)
        table[f"average {heading}"] = levels.mean(axis=1, skipna=False).round(1).astype(object).fillna("")
    table["far-edge F1"] = scores.get("far_edge_f1", "")
    return markdown(table)
