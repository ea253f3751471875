"""Metrics and plot data. They live in git, so they are written to diff well."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stepgraph.storage.files import replacing, write_text


def write_json(content: Mapping[str, Any], path: Path) -> None:
    write_text(path, json.dumps(content, indent=2, sort_keys=True) + "\n")


def write_csv(rows: Sequence[Mapping[str, Any]], path: Path, first_columns: Sequence[str]) -> None:
    columns = list(dict.fromkeys([*first_columns, *(column for row in rows for column in row)]))
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({column: _as_text(value) for column, value in row.items()} for row in rows)


def _as_text(value: object) -> object:
    """A spreadsheet would run an id such as `=A1` as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
