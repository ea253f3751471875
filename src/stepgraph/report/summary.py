"""A data set's Markdown summary, from its metrics. It holds counts and scores, and no document's text."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from stepgraph.procedure import SPLITS
from stepgraph.report import crawled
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
}
GROUNDING = {
    "span_f1": "span F1",
    "gmper_f1": "GMPER F1",
    "gold_spans_f1": "with gold spans",
    "boxed_f1": "boxed F1",
    "candidate_recall": "candidate recall",
}


def summary(name: str, description: str, chosen: Mapping[str, str], reports: Path) -> str:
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
        workflow=_score_tables(reports / "workflow_scores.csv", WORKFLOW),
        grounding=_score_tables(reports / "grounding_scores.csv", GROUNDING),
        labelled=_labelled_table(metrics["assemble"]["labelled"]),
        funnel=_markdown(crawled.funnel(metrics["parse"], metrics["filter"], sizes)),
        statistics=sizes and _markdown(crawled.statistics(sizes, metrics["align"]["images_offered"])),
        **metrics,
    )


def _markdown(table: pd.DataFrame) -> str:
    # A corpus's name comes from the user's file, and must stay text.
    text = table.astype(str).map(lambda cell: re.sub(r"([\\`*<>\[\]|])", r"\\\1", " ".join(cell.split())))
    return text.to_markdown(index=False, disable_numparse=True)


def _score_tables(path: Path, measures: Mapping[str, str]) -> dict[str, str]:
    """A table for each held-out split, test first."""
    scores = pd.read_csv(path, dtype=str, keep_default_na=False)
    table = scores[["corpus", "documents", "method"]].copy()
    for measure, heading in measures.items():
        if measure in scores:
            table[heading] = scores[measure]
        if f"{measure}_low" in scores:
            interval = " (" + scores[f"{measure}_low"] + "-" + scores[f"{measure}_high"] + ")"
            table[heading] += interval.where(scores[measure] != "", "")
    table.loc[scores.duplicated(["split", "corpus"]), ["corpus", "documents"]] = ""
    return {str(split): _markdown(rows) for split, rows in table.groupby(scores["split"])}


def _labelled_table(labelled: Mapping[str, Any]) -> str:
    rows = [
        {"corpus": name, "split": s, **own[s]} for name, own in labelled.items() for s in SPLITS if s in own
    ]
    columns = ["corpus", "split", "documents", "steps", "edges", "images", "entities", "boxed_entities"]
    return _markdown(pd.DataFrame(rows, columns=columns).rename(columns={"boxed_entities": "boxed"}))
