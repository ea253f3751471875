"""MM-ReS's tables and research questions (Pan et al., 2020), beside our runs of its methods."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from stepgraph.core.procedure import Procedure
from stepgraph.core.templates import render_markdown
from stepgraph.curate.statistics import group_by, sizes
from stepgraph.output.papers.runs import VERDICT_RULE, Claim, Runs, cell, table
from stepgraph.tasks.workflow.metrics import summarise

HEADING = "MM-ReS"


class Row(NamedTuple):
    title: str
    edge_f1: float
    average_f1: float


TABLE_1 = {"Instructables": (32733, 184941, 161046), "AllRecipes": (64500, "", 120615)}
TABLE_3 = {
    "t1": Row("T1 hand-crafted features", 55.97, 57.37),
    "t2": Row("T2 BERT pairwise", 74.61, 76.80),
    "t3": Row("T3 instruction encoder", 73.67, 75.51),
    "i1": Row("I1 image similarity", 44.56, 46.80),
    "i2": Row("I2 feed-forward", 40.81, 45.79),
    "i3": Row("I3 image encoder", 58.44, 62.19),
    "m1": Row("M1 hand-crafted features", 59.56, 60.34),
    "m2": Row("M2 MMBT pairwise", 72.44, 75.67),
    "m3": Row("M3 concatenation", 73.67, 76.09),
    "m4": Row("M4 MMBT", 78.45, 80.44),
}
CLAIMS = [
    Claim("RQ1: images help", "m1", "t1"),
    Claim("RQ1: images help", "m4", "t3"),
    Claim("RQ1: text helps", "m4", "i3"),
    Claim("RQ1: MMBT fuses better", "m4", "m3"),
    Claim("RQ2: text tells more than images", "t1", "i1"),
    Claim("RQ2: text tells more than images", "t3", "i3"),
    Claim("RQ3: networks beat features", "t3", "t1"),
    Claim("RQ3: networks beat features", "i3", "i1"),
    Claim("RQ3: networks beat features", "m4", "m1"),
    Claim("the pointer beats pairs", "t3", "t2"),
    Claim("the pointer beats pairs", "i3", "i2"),
    Claim("the pointer beats pairs", "m4", "m2"),
]
TEXT_ONLY = ("t1", "t2", "t3")
PARTS = {"precision": "P", "recall": "R", "f1": "F1"}


def section(test: Runs, labelled: Sequence[Procedure], chosen: str) -> str:
    """Return the section as Markdown, or nothing if the data set has fewer than two of the paper's rows."""
    if sum(bool(test.first(model)) for model in TABLE_3) < 2 or not test.documents:
        return ""
    illustrated = test.on({procedure.id for procedure in labelled if procedure.all_images})
    return render_markdown(
        __package__,
        "mm_res.md.jinja",
        statistics=_statistics([procedure for procedure in labelled if procedure.has_graph]),
        illustrated=illustrated.documents,
        table_3=_table_3(illustrated, TABLE_3, chosen),
        documents=test.documents,
        text_rows=_table_3(test, TEXT_ONLY, chosen),
        verdict_rule=VERDICT_RULE,
        claims=table(_claim(claim, test, illustrated) for claim in CLAIMS),
    )


def _statistics(graphs: Sequence[Procedure]) -> str:
    totals = {
        corpus: sizes(members) for corpus, members in sorted(group_by(graphs, lambda p: p.corpus).items())
    }
    rows = [
        (name, *(total[key] for key in ("procedures", "images", "sentences")))
        for name, total in totals.items()
    ]
    rows += [(f"published: {site}", *figures) for site, figures in TABLE_1.items()]
    return table(dict(zip(("source", "documents", "images", "sentences"), row, strict=True)) for row in rows)


def _table_3(runs: Runs, models: Iterable[str], chosen: str) -> str:
    rows = [{"method": "the chain"} | _scores(runs, "chain")]
    for model in models:
        title, *published = TABLE_3[model]
        figures = dict(zip(("published edge F1", "published average F1"), published, strict=True))
        rows.append(
            {"method": title} | _scores(runs, runs.first(model)) | {k: f"{v:.2f}" for k, v in figures.items()}
        )
    return table([*rows, {"method": f"chosen: {chosen}"} | _scores(runs, chosen)])


def _scores(runs: Runs, name: str | None) -> dict[str, str]:
    scores = summarise(runs.of(name).values())
    for part in PARTS:
        if (edge := f"edge_{part}") in scores and (recipe := f"recipe_{part}") in scores:
            scores[f"average_{part}"] = (scores[edge] + scores[recipe]) / 2
    return {
        f"{level} {heading}": cell(scores, f"{level}_{part}")
        for level in ("edge", "recipe", "average")
        for part, heading in PARTS.items()
    } | {"far-edge F1": cell(scores, "far_edge_f1")}


def _claim(claim: Claim, test: Runs, illustrated: Runs) -> dict[str, Any]:
    text, winner, loser = claim
    runs = test if {winner, loser} <= {*TEXT_ONLY} else illustrated
    return {
        "claim": text,
        "edge F1 of": f"{winner.upper()} less {loser.upper()}",
        "published": f"{TABLE_3[winner].edge_f1 - TABLE_3[loser].edge_f1:.2f}",
    } | runs.judged(runs.first(winner), runs.first(loser), "edge")
