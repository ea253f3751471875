"""What a stage is given. A stage called NAME writes to data/DATASET/NAME and reports/DATASET/NAME.json."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.params import read_section
from stepgraph.core.process import exit_on_error
from stepgraph.core.validation import Settings
from stepgraph.project.dataset import Dataset, dataset_file, read_dataset
from stepgraph.storage.reports import write_json

S = TypeVar("S", bound=Settings)
HOWTOS = Path("datasets/starter/howtos")


@dataclass
class Run:
    name: str  # of the data set
    key: str = ""  # the item of a `foreach` stage

    @property
    def data(self) -> Path:
        return Path("data", self.name)

    @property
    def models(self) -> Path:
        return Path("models", self.name)

    @property
    def reports(self) -> Path:
        return Path("reports", self.name)

    @property
    def dataset_file(self) -> Path:
        return dataset_file(self.name)

    @cached_property
    def dataset(self) -> Dataset:
        return read_dataset(self.dataset_file)

    def params(self, section: str, kind: type[S]) -> S:
        return read_section(section, kind)

    @property
    def compute(self) -> ComputeSettings:
        return self.params("compute", ComputeSettings)

    def code(self, stage: str) -> list[Path]:
        """Return the Python files that a stage runs, for the keys of what it keeps in the cache."""
        return sorted(Path(".code", self.name, stage).rglob("*.py"))

    def table(self, stage: str, name: str = "procedures") -> Path:
        return self.data / stage / f"{name}.parquet"

    def feature_tables(self, part: str) -> list[Path]:
        return sorted((self.data / "features" / part).glob("*.parquet"))

    def report(self, stage: str, metrics: Mapping[str, Any]) -> None:
        write_json(metrics, self.reports / f"{stage}.json")


def users_path(text: str) -> Path:
    """Resolve a path that the user gave, falling back to the main checkout.

    A refresh runs in a worktree, which lacks the files that git does not track.
    """
    path = Path(text).expanduser()
    return path if path.exists() else Path(os.environ.get("STEPGRAPH_CHECKOUT", ""), path)


def launch(stage: Callable[[Run], None]) -> None:
    """Run `python -m stages.NAME DATASET [KEY]`."""
    try:
        with exit_on_error():
            stage(Run(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
