"""A comparison for a terminal, or as Markdown."""

import math
from collections.abc import Sequence

from stepgraph.core.markdown import escaped, one_line, table
from stepgraph.output.compare.comparison import Change, Comparison

MAX_ROWS = 200  # of a table; a pull request's summary holds 1 MB


def describe(found: Comparison, markdown: bool) -> str:
    clean = escaped if markdown else one_line

    def section(title: str, headings: list[str], rows: Sequence[Sequence[object]], fold: bool = False) -> str:
        if not rows:
            return ""
        text = table(headings, rows[:MAX_ROWS], markdown)
        text += f"\n\nand {len(rows) - MAX_ROWS} more" * (len(rows) > MAX_ROWS)
        if markdown and fold:
            return f"<details><summary>{title}</summary>\n\n{text}\n\n</details>"
        return f"{'### ' * markdown}{title}\n\n{text}"

    scores = [
        (
            s.method,
            f"{s.measure}_f1",
            s.documents,
            f"{s.before:.1f}",
            f"{s.now:.1f}",
            f"{s.now - s.before:+.1f}",
            "{:+.1f} to {:+.1f}".format(*s.interval),
            s.verdict,
        )
        for s in found.scores
    ]
    movers = [
        (m.id, m.method, f"{m.measure}_f1", _figure(m.before), _figure(m.now), f"{m.points:+.2f}")
        for m in found.movers
    ]
    both = ["before", "now"]
    parts = [
        "## " * markdown + clean(f"{found.new.dataset}, on {found.split}: from {found.old} to {found.new}"),
        *map(clean, found.notes),
        section(
            "Scores", ["method", "measure", "documents", *both, "change", "95% interval", "verdict"], scores
        ),
        clean(f"No change, so within noise: {', '.join(found.unchanged)}.") * bool(found.unchanged),
        section("Params that changed", ["param", *both], found.params),
        section("Data that changed", ["data", *both, "change"], _with_change(found.data)),
        section("Documents that moved most", ["document", "method", "measure", *both, "worth"], movers),
        section(
            "All scores that changed", ["score", *both, "change"], _with_change(found.metrics), fold=True
        ),
    ]
    return "\n\n".join(filter(None, parts))


def _figure(score: float) -> str:
    return "" if math.isnan(score) else f"{score:.1f}"


def _with_change(changes: Sequence[Change]) -> list[tuple[object, ...]]:
    def change(before: object, now: object) -> str:
        if isinstance(before, int | float) and isinstance(now, int | float):
            return f"{round(now - before, 4):+g}"
        return ""

    return [(*row, change(*row[1:])) for row in changes]
