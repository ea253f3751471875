"""Tables of scores as Markdown."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from stepgraph.core.markdown import escaped
from stepgraph.core.methods import Method


def read_csv(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def markdown(table: pd.DataFrame) -> str:
    # A corpus's name comes from the user's file, and must stay text.
    text = table.astype(str).map(escaped).rename(columns=escaped)
    return text.to_markdown(index=False, disable_numparse=True)


def score_tables(scores: pd.DataFrame, measures: Mapping[str, str], to: str = "-") -> dict[str, str]:
    """Return a table for each held-out split, test first. `to` stands between the ends of an interval."""
    table = scores[["corpus", "documents", "method"]].copy()
    for measure, heading in measures.items():
        if measure in scores:
            table[heading] = scores[measure]
        if f"{measure}_low" in scores:
            interval = " (" + scores[f"{measure}_low"] + to + scores[f"{measure}_high"] + ")"
            table[heading] += interval.where(scores[measure] != "", "")
    table.loc[scores.duplicated(["split", "corpus"]), ["corpus", "documents"]] = ""
    return {str(split): markdown(rows) for split, rows in table.groupby(scores["split"])}


def mean_tables(
    scores: pd.DataFrame, methods: Mapping[str, Method], measures: Mapping[str, str], main: str
) -> dict[str, str]:
    """Return tables of means, or none unless a method has several seeds or trains on part of the split."""
    if (scores["seeds"] == "1").all() and not any(method.train_on for method in methods.values()):
        return {}
    spread = {f"{main}_worst": "worst seed", f"{main}_best": "best seed"}
    scores = scores.assign(**{name: scores.get(name, "") for name in spread})
    scores.loc[scores["seeds"] == "1", list(spread)] = ""
    return score_tables(scores, {"trained_on": "trained on", "seeds": "seeds", **measures, **spread})


def calibration_table(path: Path, answers: str) -> str:
    bands = read_csv(path).rename(columns={"answers": answers, "mean_score": "mean score"})
    return "" if bands.empty else markdown(bands)
