"""Reading `params.yaml` and the other files of settings."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import read_text
from stepgraph.core.validation import M, validate

PARAMS = Path("params.yaml")


def parse_yaml(text: str, where: str) -> dict[str, Any]:
    """Parse YAML 1.2, as DVC does, in which `2e-5` is a number."""
    try:
        content = YAML(typ="safe").load(text) or {}
    except YAMLError as error:
        raise StepgraphError(f"{where}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise StepgraphError(f"{where}: should be a mapping of names to values")
    return content


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(read_text(path), str(path))


def read_params(project: Path = Path()) -> dict[str, Any]:
    """Return a project's settings. Outside a project there are none, since commands work there too."""
    return read_yaml(project / PARAMS) if (project / PARAMS).is_file() else {}


def read_section(name: str, kind: type[M], project: Path = Path(), **fallback: object) -> M:
    """Return one checked section. If it is missing, `fallback` gives the settings that have no default."""
    return validate(kind, read_params(project).get(name) or fallback, f"{PARAMS}: {name}")
