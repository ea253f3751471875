"""A project's params.yaml, for commands that also work without one."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stepgraph.errors import StepgraphError
from stepgraph.storage.files import read_text
from stepgraph.validation import M, validate

PARAMS = Path("params.yaml")


def parse_yaml(text: str, where: str) -> dict[str, Any]:
    try:
        content = YAML(typ="safe").load(text) or {}
    except YAMLError as error:
        raise StepgraphError(f"{where}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise StepgraphError(f"{where}: should be a mapping of names to values")
    return content


def read_section(name: str, kind: type[M], **otherwise: object) -> M:
    """From the current folder's file. `otherwise` is for the settings that have no default."""
    given = parse_yaml(read_text(PARAMS), str(PARAMS)).get(name) if PARAMS.is_file() else None
    return validate(kind, given or otherwise, f"{PARAMS}: {name}")
