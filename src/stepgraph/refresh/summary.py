"""What a refresh changed, for its commit message and its Prefect artifact."""

from collections.abc import Sequence

from stepgraph.compare.runs import StoredRun, changes, flattened
from stepgraph.markdown import table
from stepgraph.refresh.gate import Check

COUNTED = ("crawl", "parse", "filter", "keyframes", "assemble", "predict")


def summary(last: StoredRun, run: StoredRun, checks: Sequence[Check]) -> str:
    """As Markdown. Test scores are left out, so that nobody steers by them week after week."""
    gate = [
        (
            check.name,
            f"{round(check.before, 1):g}",
            f"{round(check.now, 1):g}",
            "ok" if check.passed else "FELL",
        )
        for check in checks
    ]
    counts = changes(*({stage: own.metrics(stage) for stage in COUNTED} for own in (last, run)))
    sections: list[tuple[str, list[str], Sequence[Sequence[object]], str]] = [
        ("The gate:", ["check", "before", "now", "result"], gate, "there is no earlier run to compare with."),
        ("Documents, yield, drops and predictions:", ["count", "before", "now"], counts, "none changed."),
        ("Scores:", ["score", "before", "now"], changes(_scores(last), _scores(run)), "none changed."),
    ]
    return "\n\n".join(
        f"{title}\n\n{table(headings, rows, markdown=True)}" if rows else f"{title} {otherwise}"
        for title, headings, rows, otherwise in sections
    )


def _scores(run: StoredRun) -> dict[str, float]:
    """On all of its validation documents."""
    leaves = flattened({task: run.metrics(task) for task in ("workflow", "grounding")})
    wanted = (".edge_f1", ".far_edge_f1", ".span_f1", ".gmper_f1")
    return {
        name: value
        for name, value in leaves
        if name.split(".")[2:3] == ["validation"] and name.endswith(wanted)
    }
