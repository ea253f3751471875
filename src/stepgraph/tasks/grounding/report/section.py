"""The grounding experiments: SeqGMPER's sub-tasks and sweep, means over seeds, and paired comparisons."""

from collections.abc import Mapping
from pathlib import Path

from stepgraph.core.methods import Method
from stepgraph.core.templates import render_markdown
from stepgraph.evaluation.tables import calibration_table, markdown, mean_tables, read_csv, score_tables

_COLUMNS = {
    "span_f1": "span F1",
    "gmper_f1": "GMPER F1",
    "gmper_precision": "P",
    "gmper_recall": "R",
    "gold_spans_f1": "with gold spans",
    "boxed_f1": "boxed F1",
    "candidate_recall": "candidate recall",
}
_F1 = {"span_f1": "span F1", "gmper_f1": "GMPER F1", "gold_spans_f1": "with gold spans"}
_SUBTASKS = {
    f"{measure}_{part}": f"{task} {heading}"
    for measure, task in {"span": "PER", "groundable": "BGC", "grounded": "GPE"}.items()
    for part, heading in {"precision": "P", "recall": "R", "f1": "F1"}.items()
}


def section(reports: Path, methods: Mapping[str, Method], chosen: str) -> str:
    """Return the section as Markdown."""
    scores = read_csv(reports / "grounding_scores.csv")
    with_boxes = scores[scores["gold_spans_f1"] != ""] if "gold_spans_f1" in scores else scores[:0]
    without_intervals = with_boxes.loc[:, ~with_boxes.columns.str.endswith("_low")]
    differences = read_csv(reports / "grounding_differences.csv")
    return render_markdown(
        __package__,
        "section.md.jinja",
        chosen=chosen,
        scores=score_tables(scores, _COLUMNS),
        subtasks=score_tables(without_intervals, _SUBTASKS).get("test"),
        means=mean_tables(read_csv(reports / "grounding_means.csv"), methods, _F1, "gmper_f1"),
        differences=score_tables(differences, {"against": "less", **_F1}, to=" to "),
        sweep=_sweep(reports),
        calibration=calibration_table(reports / "grounding_calibration.csv", "boxes"),
    )


def _sweep(reports: Path) -> str:
    table = read_csv(reports / "grounding_sweep.csv")
    table = table.loc[:, (table != "").any()]
    names = {"regions": "K", "candidate_recall": "candidate recall", **_F1}
    return markdown(table.rename(columns=names)) if table.shape[1] > 1 else ""
