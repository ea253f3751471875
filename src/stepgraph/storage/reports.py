"""Metrics and plot data. They live in git, so they are written to diff well."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stepgraph.core.files import write_text


def write_json(content: Mapping[str, Any], path: Path) -> None:
    write_text(path, json.dumps(content, indent=2, sort_keys=True) + "\n")


def write_csv(rows: Sequence[Mapping[str, Any]], path: Path, first_columns: Sequence[str]) -> None:
    columns = list(dict.fromkeys([*first_columns, *(column for row in rows for column in row)]))
    lines: list[Sequence[object]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    write_text(path, "".join(",".join(map(_cell, line)) + "\n" for line in lines))


def _cell(value: object) -> str:
    """Return a CSV cell that stays one cell of text, though a spreadsheet would run `=A1` as a formula.

    The csv module cannot do this: with Unix line ends it leaves a carriage return unquoted, and spreadsheets
    also split at semicolons and tabs.
    """
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if re.match(r"[\t\r]|\s*[=+@-]", value) else value
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
