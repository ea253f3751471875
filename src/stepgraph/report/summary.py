"""A data set's Markdown summary, from its metrics. It holds counts and scores, and no document's text."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from stepgraph.dataset import Method
from stepgraph.procedure import SPLITS
from stepgraph.report import crawled, grounding, workflow
from stepgraph.report.tables import markdown, read_csv, score_tables
from stepgraph.storage.files import read_text

STAGES = ("parse", "filter", "keyframes", "align", "assemble", "predict")
WORKFLOW = {
    "edge_f1": "edge F1",
    "edge_precision": "P",
    "edge_recall": "R",
    "far_edge_f1": "far-edge F1",
    "recipe_f1": "recipe F1",
    "recipe_precision": "recipe P",
    "recipe_recall": "recipe R",
    "not_step_f1": "not-a-step F1",
}
GROUNDING = {
    "span_f1": "span F1",
    "gmper_f1": "GMPER F1",
    "gmper_precision": "P",
    "gmper_recall": "R",
    "gold_spans_f1": "with gold spans",
    "boxed_f1": "boxed F1",
    "candidate_recall": "candidate recall",
}


def summary(
    name: str,
    description: str,
    chosen: Mapping[str, str],
    reports: Path,
    methods: Mapping[str, Method] | None = None,
    grounding_methods: Mapping[str, Method] | None = None,
    licences: pd.DataFrame | None = None,
) -> str:
    """With the workflow `methods`, or the `grounding_methods`, it compares them too."""
    metrics = {stage: json.loads(read_text(reports / f"{stage}.json")) for stage in STAGES}
    sizes = metrics["assemble"]["crawled"]
    templates = Environment(
        loader=PackageLoader("stepgraph.report", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("summary.md.jinja").render(
        name=name,
        description=description,
        chosen=chosen,
        workflow=score_tables(read_csv(reports / "workflow_scores.csv"), WORKFLOW),
        comparisons=methods
        and {
            "table_3": workflow.table_3(reports, methods, chosen["workflow"]),
            "means": workflow.means(reports, methods),
            "differences": workflow.differences(reports),
            "calibration": workflow.calibration(reports),
        },
        grounding=score_tables(read_csv(reports / "grounding_scores.csv"), GROUNDING),
        experiments=grounding_methods and grounding.experiments(reports, grounding_methods),
        labelled=_labelled_table(metrics["assemble"]["labelled"]),
        licences=licences is not None and markdown(licences),
        funnel=markdown(crawled.funnel(metrics["parse"], metrics["filter"], sizes)),
        statistics=sizes and markdown(crawled.statistics(sizes, metrics["align"]["images_offered"])),
        **metrics,
    )


def _labelled_table(labelled: Mapping[str, Any]) -> str:
    rows = [
        {"corpus": name, "split": s, **own[s]} for name, own in labelled.items() for s in SPLITS if s in own
    ]
    columns = ["corpus", "split", "documents", "steps", "edges", "images", "entities", "boxed_entities"]
    return markdown(pd.DataFrame(rows, columns=columns).rename(columns={"boxed_entities": "boxed"}))
