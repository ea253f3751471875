"""Procedures as JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from stepgraph.console import say
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Entity, Procedure, Step
from stepgraph.storage import media
from stepgraph.storage.files import naming, replacing
from stepgraph.validation import validate

MAX_LINE_CHARACTERS = 10_000_000


def read_objects(path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's place ("FILE:LINE") and value."""
    with naming(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            where = f"{path}:{number}"
            if len(line) > MAX_LINE_CHARACTERS:
                raise StepgraphError(f"{where}: the line is over {MAX_LINE_CHARACTERS:,} characters")
            if not line.strip():
                continue
            try:
                value = json.loads(line)
            except json.JSONDecodeError as error:
                cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
                raise StepgraphError(f"{where}: not one JSON object on a line ({cause})") from None
            except (RecursionError, ValueError):
                raise StepgraphError(f"{where}: the JSON is nested too deeply or has a huge number") from None
            yield where, value


def read_jsonl(path: Path) -> list[Procedure]:
    procedures: dict[str, Procedure] = {}
    unknown: set[str] = set()
    for where, value in read_objects(path):
        procedure = validate(Procedure, value, where)
        if procedure.id in procedures:
            raise StepgraphError(f"{where}: the id {procedure.id!r} is used twice")
        procedures[procedure.id] = media.absolute(procedure, path)
        unknown |= _unknown_fields(value)
    if unknown:
        say(f"warning: {path}: ignoring fields that the record does not have: {', '.join(sorted(unknown))}")
    return list(procedures.values())


def _unknown_fields(value: dict[str, Any]) -> set[str]:
    found = value.keys() - Procedure.model_fields
    for step in value["steps"]:
        found |= {f"steps.{key}" for key in step.keys() - Step.model_fields}
        for entity in step.get("entities") or []:
            found |= {f"steps.entities.{key}" for key in entity.keys() - Entity.model_fields}
    return found


def to_line(procedure: Procedure) -> str:
    return procedure.model_dump_json(exclude_none=True)


def write_jsonl(procedures: Iterable[Procedure], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(to_line(media.relative(procedure, path)) + "\n" for procedure in procedures)
