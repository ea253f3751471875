"""Tables for people to read, in a terminal or as Markdown. What the cells hold stays text."""

import re
from collections.abc import Iterable, Sequence

from tabulate import tabulate


def one_line(value: object) -> str:
    """Control characters could move a terminal's cursor."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())


def escaped(value: object) -> str:
    """An underscore inside a word means nothing to Markdown, and names have many."""
    return re.sub(r"[\\`*<>\[\]|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(value))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], markdown: bool) -> str:
    clean = escaped if markdown else one_line
    cells = [["" if cell is None else clean(cell) for cell in row] for row in rows]
    return str(tabulate(cells, headings, "github" if markdown else "simple", disable_numparse=True))
