"""A how-to as people type it, or as a cook's program exports it."""

import re
from typing import Any, Literal
from urllib.parse import unquote

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import MAX_STEP_CHARACTERS, Procedure
from stepgraph.core.sentences import sentences
from stepgraph.core.validation import validate
from stepgraph.readers.blocks.markdown import text_blocks
from stepgraph.readers.howto.headings import Part
from stepgraph.readers.howto.left_out import LeftOut, warn
from stepgraph.readers.howto.reading import SecondHowTo, read_howto
from stepgraph.readers.text.cooklang import is_cooklang, read_cooklang
from stepgraph.readers.text.front_matter import as_fields, split_front_matter
from stepgraph.readers.text.meal_master import Recipe, is_meal_master, read_meal_master
from stepgraph.storage.media import is_url

MAX_CHARACTERS = 200_000
MAX_LINES = 10_000
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # Text that is copied from a terminal has these.

Syntax = Literal["text", "markdown", "cooklang"]
Fields = dict[str, Any]


def read_steps(text: str, name: str = "text", is_markdown: bool = False) -> Procedure:
    """Parse a typed how-to. `name` is the procedure's id, and appears in messages."""
    _check_size(text, name)
    first, *others = read_text(text, name, "markdown" if is_markdown else "text")
    if others:
        raise StepgraphError(f"{name}: holds {len(others) + 1} recipes; `stepgraph cat` reads them all")
    return first


def read_text(text: str, name: str, syntax: Syntax) -> list[Procedure]:
    """Return the how-tos in a text, which are several only in a Meal-Master export."""
    if "\0" in text:
        raise StepgraphError(f"{name}: not UTF-8 text; save it as UTF-8")
    text = "\n".join(_COLOUR_CODE.sub("", text.removeprefix("\ufeff")).splitlines())
    if not text.strip():
        raise StepgraphError(f"{name}: no steps: it is empty")
    if is_meal_master(text):
        return _meal_master(text, name)
    _check_size(text, name)
    metadata, text = split_front_matter(text)
    if syntax == "cooklang" or is_cooklang(text, syntax == "markdown"):
        more_metadata, fields, notes = read_cooklang(text)
        warn(name, notes)
        return [_procedure(as_fields(metadata | more_metadata), fields, name, name)]
    stated = as_fields(metadata)
    if listed := stated.pop("steps", None):
        text += "\n\n# Method\n\n" + "\n".join(f"1. {step}" for step in listed)
    return [_procedure(stated, _typed(text, name, syntax == "markdown", stated.get("title")), name, name)]


def _check_size(text: str, name: str) -> None:
    if len(text) > MAX_CHARACTERS or len(lines := text.splitlines()) > MAX_LINES:
        raise StepgraphError(f"{name}: the text is over {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_STEP_CHARACTERS and "data:image/" not in line:
            raise StepgraphError(f"{name}:{number}: the line is over {MAX_STEP_CHARACTERS:,} characters")


def _typed(
    text: str, name: str, is_markdown: bool, title: str | None, part: Part | None = None, offset: int = 0
) -> Fields:
    """Return the fields of a text whose first line is the file's line `offset` + 1."""
    try:
        howto = read_howto(text_blocks(text, is_markdown), title, part)
    except SecondHowTo as error:
        raise StepgraphError(f"{name}:{error.line + offset}: {error}") from None
    except StepgraphError as error:
        raise StepgraphError(f"{name}: {error}") from None
    steps = howto.step_fields
    if steps:
        moved = (
            r._replace(first_line=r.first_line + offset, last_line=r.last_line + offset)
            for r in howto.left_out
        )
        warn(name, moved)
    is_one_paragraph = len(steps) == 1 and all(block.kind == "line" for block in howto.steps[0].parts)
    if is_one_paragraph and len(steps[0]["text"]) <= MAX_STEP_CHARACTERS:
        steps = [steps[0] | {"text": sentence} for sentence in sentences(steps[0]["text"])]
    for step in steps:
        step["images"] = [_location(image) for image in step["images"]]
    things = {"ingredients": howto.ingredients, "things_needed": howto.things_needed}
    return {"title": howto.title, "steps": steps, **things}


def _location(source: str) -> str:
    return source if is_url(source) else unquote(source)


def _meal_master(text: str, name: str) -> list[Procedure]:
    found = list(read_meal_master(text))
    recipes = [recipe for recipe in found if isinstance(recipe, Recipe)]
    if outside := [line for line in found if not isinstance(line, Recipe)]:
        warn(
            name,
            [LeftOut("outside the recipes", [line[1] for line in outside], outside[0][0], outside[-1][0])],
        )
    procedures = []
    for number, recipe in enumerate(recipes, 1):
        where, stated = f"{name}:{recipe.first_line - 1}", as_fields(recipe.metadata)
        _check_size(recipe.method, where)
        fields = _typed(recipe.method, name, False, stated.get("title"), "steps", recipe.first_line - 1)
        if fields["steps"] or len(recipes) == 1:
            stated["ingredients"] = recipe.ingredients
            procedures.append(_procedure(stated, fields, name if number == 1 else f"{name}#{number}", where))
        else:
            line = recipe.first_line - 1
            warn(name, [LeftOut("a recipe with no method", [stated.get("title", "untitled")], line, line)])
    if not procedures:
        raise StepgraphError(f"{name}: no steps: none of its recipes has a method")
    return procedures


def _procedure(stated: Fields, found: Fields, name: str, where: str) -> Procedure:
    """Join the fields that the metadata states with those found in the text."""
    fields = stated | found | {"id": name}
    for key in ("ingredients", "things_needed"):
        listed = set(found[key])
        fields[key] = [thing for thing in stated.get(key, []) if thing not in listed] + found[key]
    if not fields["steps"]:
        cause = "only a list of ingredients" if fields["ingredients"] else "nothing that asks for work"
        raise StepgraphError(f"{where}: no steps: it has {cause}; put `Method` above any steps")
    return validate(Procedure, fields, where)
