"""A page's schema.org items, from JSON-LD and microdata, as dictionaries with lower-case keys."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bs4 import Tag

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.markup import text_of
from stepgraph.readers.page import Fields, Page, listed

MAX_DEPTH = 50
_DECODER = json.JSONDecoder(strict=False)  # Sites leave raw newlines in strings.
_WRAPPING = re.compile(r"(?:[\s;,\ufeff]|/\*|\*/|//|<!\[CDATA\[|\]\]>|<!--|-->)*+")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*+"?)|,\s*+(?=[}\]])', re.DOTALL)
STEP_KEYS = ("recipeinstructions", "step", "steps", "itemlistelement")
_STEP_PROPERTIES = ", ".join(f'[itemprop~="{key}" i]' for key in STEP_KEYS)


def types_of(item: Fields) -> set[str]:
    """Return an item's types in lower case and without prefixes.

    Recipe, schema:Recipe and https://schema.org/Recipe all give "recipe".
    """
    return {re.split("[/:#]", str(name))[-1].lower() for name in listed(item.get("@type", item.get("type")))}


def json_ld(page: Page) -> list[Fields]:
    """Return every JSON-LD object, however deeply nested, in document order."""
    items: list[Fields] = []

    def collect(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise StepgraphError(f"the JSON-LD is nested over {MAX_DEPTH} deep")
        if isinstance(value, list):
            return [collect(item, depth + 1) for item in value]
        if isinstance(value, dict):
            item: Fields = {}
            items.append(item)
            item.update((key.lower(), collect(inner, depth + 1)) for key, inner in value.items())
            return item
        return value

    for script in page.soup.select('script[type*="ld+json" i]'):
        collect(list(_values(script.get_text())), 0)
    return items


def _values(script: str) -> Iterator[Any]:
    """Yield a script's JSON values, up to the first that cannot be parsed."""
    text, position = _STRING_OR_LAST_COMMA.sub(r"\1", script), 0
    while wrapping := _WRAPPING.match(text, position):
        try:
            value, position = _DECODER.raw_decode(text, wrapping.end())
        except (ValueError, RecursionError):
            return
        yield value


def microdata(page: Page) -> list[Fields]:
    """Return the microdata Recipe or HowTo that has instructions, if any. Some pages omit its `itemscope`."""
    first = page.soup.select_one(
        '[itemprop~="recipeInstructions" i], [itemtype$="/HowTo"] [itemprop~="step"]'
    )
    if first is None:
        return []
    return [{"@type": "Recipe"} | _item(first.find_parent(itemscope=True) or page.soup, 0)]


def _item(scope: Tag, depth: int) -> Fields:
    if depth > MAX_DEPTH:
        raise StepgraphError(f"the microdata is nested over {MAX_DEPTH} deep")
    item: Fields = {"@type": str(scope["itemtype"]).split()} if scope.get("itemtype") else {}
    stack = list(reversed(scope.contents))
    while stack:
        if not isinstance(tag := stack.pop(), Tag):
            continue
        names = str(tag.get("itemprop", "")).lower().split()
        holds_steps = any(name in STEP_KEYS for name in names) and not tag.get("content")
        value: Any
        if tag.has_attr("itemscope") or (holds_steps and tag.select_one(_STEP_PROPERTIES)):
            value = names and _item(tag, depth + 1)
            if holds_steps and not value.keys() & {*STEP_KEYS, "item"}:
                value.setdefault("text", [text_of(tag)])
        elif holds_steps:
            value = tag  # The tag is kept because its markup says where each step ends.
        else:
            value = names and _plain_value(tag)
            stack += reversed(tag.contents)
        for name in names:
            item.setdefault(name, []).append(value)
    return item


def _plain_value(tag: Tag) -> Any:
    if tag.name == "img":
        return tag.get("data-src") or tag.get("src")
    if tag.name == "link" or (tag.name == "a" and tag.get("itemprop") in ("url", "image", "license")):
        return tag.get("href")
    return tag.get("content") or tag.get("src") or text_of(tag)
