"""What a stage is given. A stage called NAME writes to data/DATASET/NAME and reports/DATASET/NAME.json."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stepgraph.compute.devices import use_device
from stepgraph.compute.settings import ComputeSettings
from stepgraph.dataset import Dataset
from stepgraph.errors import StepgraphError
from stepgraph.process import exit_on_error
from stepgraph.storage.files import read_text
from stepgraph.storage.reports import write_json
from stepgraph.validation import Settings, validate

S = TypeVar("S", bound=Settings)
PARAMS = Path("params.yaml")
HOWTOS = Path("datasets/starter/howtos")


def _read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(read_text(path))  # YAML 1.2, as DVC reads it: 2e-5 is a number
    except YAMLError as error:
        raise StepgraphError(f"{path}: {' '.join(str(error).split())}") from None


def read_params(project: Path = Path()) -> dict[str, Any]:
    return dict(_read_yaml(project / PARAMS) or {})


def read_dataset(path: Path) -> Dataset:
    return validate(Dataset, _read_yaml(path), str(path))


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
        return Path("datasets", self.name, "dataset.yaml")

    @cached_property
    def dataset(self) -> Dataset:
        return read_dataset(self.dataset_file)

    @cached_property
    def all_params(self) -> dict[str, Any]:
        return read_params()

    def params(self, section: str, kind: type[S]) -> S:
        return validate(kind, self.all_params.get(section) or {}, f"{PARAMS}: {section}")

    def use_device(self) -> ComputeSettings:
        """Choose the device and say which. The settings returned name it, for the workers."""
        compute = self.params("compute", ComputeSettings)
        return compute.model_copy(update={"device": use_device(compute.device)})

    def method(self, task: str, key: str, kinds: Mapping[str, type[Settings]]) -> tuple[str, Settings]:
        """A method's model, and its settings: those in params.yaml, under the method's own."""
        method, where = self.dataset.methods(task)[key], f"{self.dataset_file}: {task}_methods.{key}"
        if method.model not in kinds:
            raise StepgraphError(f"{where}: unknown model {method.model!r}; choose from {', '.join(kinds)}")
        kind, section = kinds[method.model], f"train_{task}"
        given = dict(self.all_params.get(section) or {}).get(method.model)
        shared = validate(kind, given, f"{PARAMS}: {section}.{method.model}")
        return method.model, validate(kind, shared.model_dump() | (method.model_extra or {}), where)

    def table(self, stage: str, name: str = "procedures") -> Path:
        return self.data / stage / f"{name}.parquet"

    def feature_tables(self, part: str) -> list[Path]:
        return sorted((self.data / "features" / part).glob("*.parquet"))

    def report(self, stage: str, metrics: Mapping[str, Any]) -> None:
        write_json(metrics, self.reports / f"{stage}.json")


def users_path(text: str) -> Path:
    """A refresh runs in a worktree, where a file that git does not hold is still found in the checkout."""
    path = Path(text).expanduser()
    return path if path.exists() else Path(os.environ.get("STEPGRAPH_CHECKOUT", ""), path)


def launch(stage: Callable[[Run], None]) -> None:
    """Run `python -m stages.NAME DATASET [KEY]`."""
    try:
        with exit_on_error():
            stage(Run(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
