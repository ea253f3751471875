"""The tables about crawled pages: how many were lost where, and the size of what is left."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

Counts = Mapping[str, int]  # by source


def funnel(
    parse: Mapping[str, Any], filtered: Mapping[str, Any], sizes: Mapping[str, Counts]
) -> pd.DataFrame:
    """Return the table of pages lost at each stage, with a column for each source.

    Each total is the one above it, with the changes in between.
    """
    without_procedure = pd.DataFrame(parse["without_procedure"]).sort_index()
    dropped = pd.DataFrame(filtered["dropped"]).sort_index()
    sources = sorted({*parse["procedures"], *without_procedure.columns})

    def row(counts: Any) -> "pd.Series[int]":
        return pd.Series(counts, dtype=float).reindex(sources).fillna(0).astype(int)

    def losses(table: pd.DataFrame) -> dict[str, Any]:
        return {f"less: {str(reason).replace('_', ' ')}": row(counts) for reason, counts in table.iterrows()}

    parsed, kept = row(parse["procedures"]), row(filtered["kept"])
    final = row({source: size["procedures"] for source, size in sizes.items()})
    rows = {
        "pages found": parsed + row(without_procedure.sum()),
        **losses(without_procedure),
        "pages with a procedure": parsed,
        "plus: further methods": kept + row(dropped.sum()) - parsed,
        **losses(dropped),
        "kept by the filter": kept,
        "less: duplicate in another split": kept - final,
        "in the data set": final,
    }
    return pd.DataFrame(rows).T.reset_index(names="")


def statistics(sizes: Mapping[str, Counts], offered: Counts) -> pd.DataFrame:
    """Return MM-ReS's Table 2, with a column for each source."""
    totals = pd.DataFrame({source: {**size, "offered": offered[source]} for source, size in sizes.items()})
    totals["all"] = totals.sum(axis=1)
    n = totals.T

    def ratio(numerator: str, denominator: str) -> Any:
        return (n[numerator] / n[denominator].clip(lower=1)).map("{:.2f}".format)

    def share(part: Any, whole: Any) -> Any:
        return part.astype(str) + (100 * part / whole.clip(lower=1)).map(" ({:.1f}%)".format)

    rows = {
        "procedures": share(n.procedures, pd.Series(n.procedures["all"], n.index)),
        "steps per procedure": ratio("steps", "procedures"),
        "working steps per procedure": ratio("working_steps", "procedures"),
        "tokens per procedure": ratio("tokens", "procedures"),
        "images per procedure": ratio("offered", "procedures"),
        "images and keyframes": n.offered,
        "images linked to a step": share(n.images, n.offered),
        "steps": n.steps,
        "working steps": share(n.working_steps, n.steps),
        "lines labelled as not a step": share(n.steps - n.working_steps, n.steps),
        "working steps with images": share(n.working_steps_with_images, n.working_steps),
        "sentences per step": ratio("sentences", "steps"),
        "tokens per step": ratio("tokens", "steps"),
        "images per step": ratio("offered", "steps"),
        "sentences": n.sentences,
        "tokens per sentence": ratio("tokens", "sentences"),
    }
    return pd.DataFrame(rows).T.reset_index(names="")
