"""What a refresh changed, for its commit message and its Prefect artifact."""

from collections.abc import Sequence

from stepgraph.core.markdown import table
from stepgraph.project.gate.checks import Check
from stepgraph.project.runs.stored import StoredRun, changes, flattened
from stepgraph.tasks.registry import TASKS

COUNTED = ("crawl", "parse", "filter", "keyframes", "assemble", "predict")


def summary(last: StoredRun, run: StoredRun, checks: Sequence[Check]) -> str:
    """Return a Markdown summary of the gate's checks, and of the changes in counts and scores.

    Test scores are left out, so that nobody tunes to them week after week.
    """
    gate = [
        (
            check.name,
            f"{round(check.before, 1):g}",
            f"{round(check.now, 1):g}",
            "ok" if check.passed else "FELL",
        )
        for check in checks
    ]
    counts = changes(*({stage: stored.metrics(stage) for stage in COUNTED} for stored in (last, run)))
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
    """Return a run's F1 scores on all of its validation documents."""
    leaves = flattened({task.name: run.metrics(task.name) for task in TASKS})
    suffixes = tuple(f".{measure}_f1" for task in TASKS for measure in task.measures)
    return {
        name: value
        for name, value in leaves
        if name.split(".")[2:3] == ["validation"] and name.endswith(suffixes)
    }
