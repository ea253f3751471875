"""The workflow experiments: scores, means over seeds, and paired comparisons."""

from collections.abc import Mapping
from pathlib import Path

from stepgraph.core.methods import Method
from stepgraph.core.templates import render_markdown
from stepgraph.evaluation.tables import calibration_table, mean_tables, read_csv, score_tables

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
_F1 = {"edge_f1": "edge F1", "far_edge_f1": "far-edge F1"}


def section(reports: Path, methods: Mapping[str, Method], chosen: str) -> str:
    """Return the section as Markdown."""
    differences = read_csv(reports / "workflow_differences.csv")
    return render_markdown(
        __package__,
        "section.md.jinja",
        chosen=chosen,
        scores=score_tables(read_csv(reports / "workflow_scores.csv"), _COLUMNS),
        means=mean_tables(read_csv(reports / "workflow_means.csv"), methods, _F1, "edge_f1"),
        differences=score_tables(differences, {"against": "less", **_F1}, to=" to "),
        calibration=calibration_table(reports / "workflow_calibration.csv", "edges"),
    )
