"""Meal-Master's exports: recipes between banners, with their ingredients in fixed columns."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_START = re.compile(r"^[ \t]*(?:MMMMM|-----).*Meal-?Master.*$", re.MULTILINE | re.IGNORECASE)
_END = re.compile(r"\s*(?:MMMMM|-----)\s*")
_HEADER = re.compile(r"\s*(Title|Categories|Yield|Servings)\s*:(.*)", re.IGNORECASE)
_HEADING = re.compile(r"\s*(?:MMMMM-*|-{5,})\s*([^-].*?)[\s-]*")
_UNITS = "x|sm|md|lg|cn|pk|pn|dr|ds|ct|bn|sl|ea|t|ts|T|tb|fl|c|pt|qt|ga|oz|lb|ml|cb|cl|dl|l|mg|cg|dg|g|kg"
# The amount fills seven columns and the unit two, each followed by a space.
_INGREDIENT = re.compile(rf"[ \d./-]{{7}} (?:(?=.. )(?:{_UNITS}) ?|  ) +\S")
_SECOND_COLUMN = 41


class Recipe(NamedTuple):
    metadata: dict[str, Any]
    ingredients: list[str]
    method: str  # as typed text, with blank lines in place of all else, so that its lines keep their numbers
    first_line: int


def is_meal_master(text: str) -> bool:
    return bool(_START.search(text))


def read_meal_master(text: str) -> Iterator[Recipe | tuple[int, str]]:
    """Yield each recipe, and the number and text of each line that stands outside them all."""
    lines: list[str] | None = None
    first = 0
    for number, line in enumerate(text.split("\n"), 1):
        starts = _START.match(line)
        if lines is not None and (starts or _END.fullmatch(line)):
            yield _recipe(lines, first)
            lines = None
        elif lines is not None:
            lines.append(line.rstrip().expandtabs())
        elif line.strip() and not starts:
            yield number, line.strip()
        if starts:
            lines, first = [], number + 1
    if lines is not None:
        yield _recipe(lines, first)


def _recipe(lines: list[str], first_line: int) -> Recipe:
    metadata: dict[str, Any] = {}
    ingredients: list[str] = []
    columns: tuple[list[str], list[str]] = [], []
    method: list[str] = []
    has_method = False
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        typed = ""
        if not has_method and (header := _HEADER.fullmatch(line)):
            metadata[header[1].lower()] = header[2].strip()
        elif _INGREDIENT.match(line) and (not has_method or columns[0] or line[:7].strip()):
            is_two = line[_SECOND_COLUMN - 1 :].startswith(" ") and _INGREDIENT.match(line, _SECOND_COLUMN)
            cells = [line[:_SECOND_COLUMN], line[_SECOND_COLUMN:]] if is_two else [line]
            for column, cell in zip(columns, cells, strict=False):
                column.append(cell)
        elif line.strip():
            _add_columns(columns, ingredients)
            heading = _HEADING.fullmatch(line)
            typed = f"[{heading[1]}]" if heading else line.strip()
            has_method |= not heading
            if heading and _INGREDIENT.match(below):
                typed = ""
        method.append(typed)
    _add_columns(columns, ingredients)
    return Recipe(metadata, ingredients, "\n".join(method), first_line)


def _add_columns(columns: tuple[list[str], list[str]], ingredients: list[str]) -> None:
    """Move the cells to the list, down the first column and then the second. A hyphen continues a cell."""
    for column in columns:
        for text in (" ".join(cell.split()) for cell in column):
            if text.startswith("-") and ingredients:
                ingredients[-1] += f" {text.lstrip('- ')}"
            else:
                ingredients.append(text)
        column.clear()
