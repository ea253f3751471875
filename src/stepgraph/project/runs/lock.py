"""The stages of a run, as DVC's lock records them. The library does not import DVC, so it reads the file."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import yaml  # type: ignore[import-untyped]
from pydantic import BaseModel

from stepgraph.core.errors import StepgraphError
from stepgraph.core.validation import validate
from stepgraph.project.runs.stored import StoredRun, flattened


class Entry(BaseModel):
    """A dep or an out. A folder's hash ends in `.dir`."""

    path: str
    md5: str = ""
    size: int = 0
    nfiles: int = 1


class Stage(BaseModel):
    cmd: str | list[str]
    deps: list[Entry] = []
    outs: list[Entry] = []
    params: dict[str, dict[str, Any]] = {}  # by file, and then by dotted name


class _Lock(BaseModel):
    stages: dict[str, Stage] = {}


def lock_path(run: StoredRun) -> str:
    return "dvc.lock" if run.dataset == "starter" else f"datasets/{run.dataset}/dvc.lock"


_NOT_JSON = {"": None, ".inf": math.inf, "-.inf": -math.inf}


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """This loader reads scalars as DVC writes them, in YAML 1.2: `no` is text, and `2e-05` is a number.

    PyYAML's usual loader has both the other way round, and ruamel.yaml takes seconds over a lock.
    """

    def construct_scalar(self, node: Any) -> Any:
        if node.style:  # It is quoted.
            return node.value
        try:
            return json.loads(node.value)
        except ValueError:
            return _NOT_JSON.get(node.value, node.value)


@cache
def _parse(text: str) -> Any:
    return yaml.load(text, _Loader) or {}


def _read(run: StoredRun, path: str) -> Any:
    try:
        return _parse(run.read(path) or "")
    except yaml.YAMLError:
        raise StepgraphError(f"{path}: damaged in {run}") from None


def locked_stages(run: StoredRun) -> dict[str, Stage]:
    """Return the stages that have run, including those that have since left the pipeline."""
    return validate(_Lock, _read(run, lock_path(run)), f"{lock_path(run)} in {run}").stages


def defined_stages(run: StoredRun, dataset: Mapping[str, Any]) -> dict[str, str | None]:
    """Return each of the data set's stages with its command, or None if only DVC can work that out."""
    pipeline, found = _read(run, "dvc.yaml"), dict[str, str | None]()
    try:
        given = [group for group in pipeline.get("vars", []) if isinstance(group, dict)]
        names = {name: value for group in given for name, value in group.items()} | {"name": run.dataset}
        for name, stage in pipeline.get("stages", {}).items():
            if "foreach" not in stage and "matrix" not in stage:
                found[name] = _command(stage, names)
            else:
                keys = dataset.get(str(stage.get("foreach")).strip("${}"))
                for key in keys if isinstance(keys, dict | list) else []:
                    found[f"{name}@{key}"] = _command(stage["do"], names | {"key": key})
    except (AttributeError, KeyError, TypeError):
        raise StepgraphError(f"dvc.yaml: damaged in {run}") from None
    return found


def _command(stage: Mapping[str, Any], names: Mapping[str, Any]) -> str | None:
    if not isinstance(stage["cmd"], str):
        return None
    command = re.sub(r"\$\{(\w+)\}", lambda match: str(names.get(match[1], match[0])), stage["cmd"])
    return None if "${" in command else command


def changed_params(locked: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """Yield the dotted name of each setting that a stage read and that has another value now."""
    before = dict(flattened(locked))
    sections = tuple(f"{name}." for name in locked)
    after = {name: value for name, value in flattened(now) if f"{name}.".startswith(sections)}
    for name in before | after:
        if name not in before or name not in after or before[name] != after[name]:
            yield name
