"""A task's trained methods as a paper's rows, with their scores and the verdicts on its claims."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from stepgraph.core.methods import Method
from stepgraph.evaluation.comparisons import FEWEST_CHANGED, gain, verdict
from stepgraph.evaluation.counts import Documents, Scores, rounded
from stepgraph.evaluation.paired import pair
from stepgraph.evaluation.tables import markdown

VERDICTS = {"better": "holds", "worse": "does not hold", "within noise": "cannot be told here"}
VERDICT_RULE = (
    "Each is a paired difference on test. It holds if its interval is above 0, and does not if that is below."
    f" Either needs {FEWEST_CHANGED} or more documents on which the two methods differ."
)


class Claim(NamedTuple):
    """A paper says that one row beats another."""

    text: str
    winner: str
    loser: str


@dataclass
class Runs:
    methods: Mapping[str, Method]
    counts: Mapping[str, Documents]  # by method

    def first(self, model: str, unless: Mapping[str, Any] | None = None) -> str | None:
        """Return a model's first method that has none of the settings in `unless`."""
        for name, method in self.methods.items():
            own = method.model_extra or {}
            if method.model == model and all(own.get(key) != value for key, value in (unless or {}).items()):
                return name
        return None

    def variants(self, name: str | None, setting: str) -> dict[Any, str]:
        """Return the methods that differ from one in nothing but a setting, by its value."""
        if name is None:
            return {}
        rest = {n: m.model_dump(exclude={setting, "against"}) for n, m in self.methods.items()}
        return {
            (method.model_extra or {}).get(setting): other
            for other, method in reversed(list(self.methods.items()))
            if rest[other] == rest[name]
        }

    def on(self, ids: Container[str]) -> "Runs":
        kept = {name: {i: c for i, c in rows.items() if i in ids} for name, rows in self.counts.items()}
        return Runs(self.methods, kept)

    def of(self, name: str | None) -> Documents:
        return self.counts.get(name or "", {})

    @property
    def documents(self) -> int:
        return max(map(len, self.counts.values()), default=0)

    def judged(self, winner: str | None, loser: str | None, measure: str) -> dict[str, str]:
        """Return a claim's cells: the paired difference on the documents that both hold, and its verdict."""
        if not (paired := pair(self.of(loser), self.of(winner), measure)):
            return {"documents": "", "here": "", "verdict": "not run"}
        estimate = gain(paired.counts)
        return {
            "documents": str(len(paired.ids)),
            "here": "{value} ({low} to {high})".format(**rounded(estimate._asdict())),
            "verdict": VERDICTS[verdict(paired.counts, estimate)],
        }


def cell(scores: Scores, name: str, with_interval: bool = False) -> str:
    scores = rounded(scores)
    if name not in scores:
        return ""
    return f"{scores[name]}" + (
        f" ({scores[f'{name}_low']}-{scores[f'{name}_high']})" if with_interval else ""
    )


def table(rows: Iterable[Mapping[str, Any]]) -> str:
    return markdown(pd.DataFrame(list(rows), dtype=object).fillna(""))
