"""A task's results by method, split and corpus, and the files that hold them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import Counts, Rows, Scores, rounded
from stepgraph.storage.reports import write_csv, write_json

ALL = "all"  # the corpus name under which the others are pooled
HELD_OUT = ("validation", "test")


class Results:
    def __init__(self, summarise: Callable[[Rows], Scores]) -> None:
        self.summarise = summarise
        self.rows: list[dict[str, Any]] = []

    def add(self, method: str, document: Procedure, counts: Counts) -> None:
        place = {"method": method, "split": document.split, "corpus": document.corpus, "id": document.id}
        self.rows.append(place | counts)

    def best(self, methods: Iterable[str], score: Callable[[Rows], float]) -> str:
        """The method that wins on validation. Of equals, the first."""
        validation = [row for row in self.rows if row["split"] == "validation"]
        return max(methods, key=lambda method: score([row for row in validation if row["method"] == method]))

    def write(self, folder: Path, task: str) -> None:
        """TASK.json has the metrics, TASK_scores.csv their intervals, and TASK_counts.csv each document."""
        corpora, groups = defaultdict(set), defaultdict(list)
        for row in self.rows:
            corpora[row["split"]].add(row["corpus"])
        for row in self.rows:
            for corpus in {row["corpus"], ALL} if len(corpora[row["split"]]) > 1 else {row["corpus"]}:
                groups[row["split"], corpus, row["method"]].append(row)
        metrics: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
        table = []
        for (split, corpus, method), rows in sorted(groups.items(), key=lambda item: item[0][:2]):
            scores = rounded(self.summarise(rows))
            metrics[method][split][corpus] = {
                k: v for k, v in scores.items() if not k.endswith(("_low", "_high"))
            }
            place = {"method": method, "split": split, "corpus": corpus}
            table.append({"name": " ".join(place.values()), **place, "documents": len(rows), **scores})
        write_json(metrics, folder / f"{task}.json")
        write_csv(table, folder / f"{task}_scores.csv", ["name", "method", "split", "corpus", "documents"])
        write_csv(self.rows, folder / f"{task}_counts.csv", ["method", "split", "corpus", "id"])
