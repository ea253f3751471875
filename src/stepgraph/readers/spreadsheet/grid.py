"""A CSV or TSV file's header and cells."""

import csv
import io
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.readers.spreadsheet.columns import known_names

MAX_CHARACTERS = 20_000_000
MAX_ROWS, MAX_COLUMNS = 200_000, 200
HEADER_WITHIN = 20  # rows
_OPENING_CHARACTERS = 100_000
# The first never occurs. It reads a sheet of one column, in which a comma may be unquoted.
_SEPARATORS = "\x1f,;\t|"


class Grid(NamedTuple):
    header: list[str]
    rows: dict[int, list[str]]  # by the number that a spreadsheet shows; each is as wide as the header


def has_tabbed_header(text: str) -> bool:
    """Return whether a text opens like a sheet, since Excel names its tab-separated files .txt."""
    return known_names(text[:_OPENING_CHARACTERS].partition("\n")[0].split("\t")) > 1


def read_grid(path: Path) -> Grid:
    """Return the rows below the header, without the empty ones."""
    try:
        with naming(path), path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except StepgraphError as error:
        raise StepgraphError(str(error).replace("save it as UTF-8", "save it as CSV UTF-8")) from None
    if len(text) > MAX_CHARACTERS:
        raise StepgraphError(f"{path}: is over {MAX_CHARACTERS:,} characters")
    separator, top = _find_header(text, path)
    rows = _rows(text, separator, path)
    for number, row in enumerate(rows[:top], 1):
        if row and not row[0].startswith("sep="):
            say(f"warning: {path}: row {number} is above the columns' names, and is left out")
    header, body = rows[top], {number: row for number, row in enumerate(rows[top + 1 :], top + 2) if row}
    if len(body) > MAX_ROWS:
        raise StepgraphError(f"{path}: has over {MAX_ROWS:,} rows")
    if (width := max(map(len, [header, *body.values()]))) > MAX_COLUMNS:
        raise StepgraphError(f"{path}: has over {MAX_COLUMNS} columns")
    return Grid(_padded(header, width), {number: _padded(row, width) for number, row in body.items()})


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _find_header(text: str, path: Path) -> tuple[str, int]:
    """Return the separator and the row that give the most known names. A title may stand above that row."""
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(
            io.StringIO(text[:_OPENING_CHARACTERS]), delimiter=separator, skipinitialspace=True
        )
        for top, row in enumerate(islice(reader, HEADER_WITHIN)):
            if known := known_names(row):
                candidates.append((known, -top, len(row), separator))
    if not candidates:
        raise StepgraphError(f"{path}: no column holds the steps; name it `text` in the first row")
    _, above, _, separator = max(candidates, key=lambda candidate: candidate[:3])
    return separator, -above


def _rows(text: str, separator: str, path: Path) -> list[list[str]]:
    """Return each row's cells, stripped, up to its last that is filled."""
    text = re.sub(r'(?<=") +$', "", text, flags=re.MULTILINE)
    rows = list[list[str]]()
    try:
        rows.extend(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if separator != "\t":
            cause = f"a quotation mark is not closed, or not doubled inside a cell ({error})"
            raise StepgraphError(f"{path}: row {len(rows) + 1}: {cause}") from None
        rows = [line.split("\t") for line in text.split("\n")]  # Google Sheets quotes nothing in TSV.
    for row in rows:
        row[:] = [cell.strip() for cell in row]
        while row and not row[-1]:
            row.pop()
    return rows
