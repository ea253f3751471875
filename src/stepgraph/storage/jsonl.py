"""Procedures as JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from stepgraph.core.console import say
from stepgraph.core.errors import OnError, StepgraphError, stop
from stepgraph.core.files import naming, replacing
from stepgraph.core.procedure import Entity, Procedure, Step
from stepgraph.core.spelling import warn_of_misspellings
from stepgraph.core.validation import validate
from stepgraph.storage import media

MAX_LINE_CHARACTERS = 10_000_000
MAX_OPENING_BAD_LINES = 100


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    with naming(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            where = f"{path}:{number}"
            if len(line) > MAX_LINE_CHARACTERS:
                raise StepgraphError(f"{where}: the line is over {MAX_LINE_CHARACTERS:,} characters")
            if line.strip():
                yield where, line


def _parse(line: str, where: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        raise StepgraphError(f"{where}: not one JSON object on a line ({cause})") from None
    except (RecursionError, ValueError):
        raise StepgraphError(f"{where}: the JSON is nested too deeply or has a huge number") from None


def read_objects(path: Path, on_error: OnError = stop) -> Iterator[tuple[str, Any]]:
    """Yield each line's location ("FILE:LINE") and JSON value, and pass a bad line's error to `on_error`."""
    for where, line in _lines(path):
        try:
            yield where, _parse(line, where)
        except StepgraphError as error:
            on_error(error)


def read_jsonl(path: Path, on_error: OnError = stop) -> list[Procedure]:
    """Return the procedures on the valid lines, and pass each bad line's error to `on_error`."""
    procedures: dict[str, Procedure] = {}
    unknown: set[str] = set()
    bad_lines = 0
    for where, line in _lines(path):
        try:
            procedure = validate(Procedure, value := _parse(line, where), where)
            if procedure.id in procedures:
                raise StepgraphError(f"{where}: the id {procedure.id!r} is used twice")
        except StepgraphError as error:
            # Indented JSON, or a file of another kind, would otherwise get a message for every line.
            if not procedures and (line.strip() in ("{", "[") or bad_lines == MAX_OPENING_BAD_LINES):
                raise StepgraphError(f"{error}; the rest of the file was not read") from None
            bad_lines += 1
            on_error(error)
            continue
        procedures[procedure.id] = media.absolute(procedure, path)
        unknown |= _unknown_entity_fields(value)
    if unknown:
        say(f"warning: {path}: ignoring fields that an entity does not have: {', '.join(sorted(unknown))}")
    own_fields = {name for procedure in procedures.values() for name in procedure.own_fields}
    warn_of_misspellings(own_fields, Procedure.model_fields, str(path))
    own_fields = {name for p in procedures.values() for step in p.steps for name in step.own_fields}
    warn_of_misspellings(own_fields, Step.model_fields, str(path), "steps.")
    return list(procedures.values())


def _unknown_entity_fields(value: dict[str, Any]) -> set[str]:
    entities = (entity for step in value["steps"] for entity in step.get("entities") or [])
    return {key for entity in entities for key in entity.keys() - Entity.model_fields}


def to_line(procedure: Procedure) -> str:
    return procedure.model_dump_json(exclude_none=True)


def write_jsonl(procedures: Iterable[Procedure], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(to_line(media.relative(procedure, path)) + "\n" for procedure in procedures)
