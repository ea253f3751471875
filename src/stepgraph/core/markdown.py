"""Human-readable tables, for a terminal or as Markdown. A cell's content is never read as markup."""

import re
from collections.abc import Iterable, Sequence

from tabulate import tabulate


def one_line(value: object) -> str:
    """Return the value as one line without control characters, which could move a terminal's cursor."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())


def escaped(value: object) -> str:
    """Return the value as one line with Markdown's special characters escaped.

    An underscore inside a word is left alone, because Markdown ignores it and names have many.
    """
    return re.sub(r"[\\`*<>\[\]|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(value))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], markdown: bool) -> str:
    clean = escaped if markdown else one_line
    cells = [["" if cell is None else clean(cell) for cell in row] for row in rows]
    return str(tabulate(cells, headings, "github" if markdown else "simple", disable_numparse=True))
