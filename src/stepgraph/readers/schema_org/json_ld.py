"""A page's JSON-LD items, as dictionaries with plain values and lower-case keys."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.page import Fields, Page, listed, objects

MAX_DEPTH = 50
_ADDITIVE = ("@type", "recipeinstructions", "recipeingredient", "step")
_DECODER = json.JSONDecoder(strict=False)  # Sites leave raw newlines in strings.
_WRAPPING = re.compile(r"(?:[\s;,\ufeff]|/\*|\*/|//|<!\[CDATA\[|\]\]>|<!--|-->)*+")
# A quotation mark ends a string only where JSON could go on. Any other is an inch mark, or a quotation's.
_GOES_ON = r'\s*+(?:[}\]]|:\s*+(?:["{\[\d,}-]|true|false|null)|,\s*+(?:["{\[\]}]|//)|\Z)'
_FAULT = re.compile(
    rf'"((?:\\.|[^"\\]|"(?!{_GOES_ON}))*+)"?|,\s*+(?=[}}\]])|(?<=\s)//[^\n]*+|:\s*+(?=[,}}])', re.DOTALL
)
_IN_STRING = re.compile(r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})|\\\'|["\\]')
_BROKEN = object()  # It stands for the rest of a script, from where that stops being JSON.


def types_of(item: Fields) -> set[str]:
    """Return an item's types in lower case and without prefixes.

    Recipe, schema:Recipe and https://schema.org/Recipe all give "recipe".
    """
    return {local_name(str(name)) for name in listed(item.get("@type", item.get("type")))}


def local_name(name: str) -> str:
    """Return a term without its vocabulary. Mealie's `recipe_ingredient` is `recipeIngredient` too."""
    return re.split("[/:#]", name)[-1].lower().replace("_", "")


def json_ld(page: Page) -> list[Fields]:
    """Return every item, however deeply nested, in document order. Those that share an `@id` are joined."""
    items: list[Fields] = []

    def collect(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise StepgraphError(f"the JSON-LD is nested over {MAX_DEPTH} deep")
        if isinstance(value, list):
            return [collect(item, depth + 1) for item in _in_one_language(value)]
        if not isinstance(value, dict):
            return value
        if keyword := next((key for key in ("@value", "@list", "@set") if key in value), None):
            return collect(value[keyword], depth + 1)
        item: Fields = {}
        items.append(item)
        item.update((local_name(key), collect(inner, depth + 1)) for key, inner in value.items())
        return item

    collect(page.json, 0)
    for script in _scripts(page):
        collect(_parsed(script), 0)
    return _joined(items)


def has_damaged_recipe(page: Page) -> bool:
    mentions = re.compile(r"recipeInstructions|HowToStep")
    return any(mentions.search(text) and not mentions.search(str(_parsed(text))) for text in _scripts(page))


def _scripts(page: Page) -> list[str]:
    scripts = page.soup.find_all("script")
    return [script.get_text() for script in scripts if "ld+json" in str(script.get("type")).lower()]


def _in_one_language(values: list[Any]) -> list[Any]:
    """Return a property's values without their translations."""
    first = next((item["@language"] for item in objects(values) if "@language" in item), None)
    return [
        value for value in values if not isinstance(value, dict) or value.get("@language", first) == first
    ]


def _joined(items: list[Fields]) -> list[Fields]:
    """Add each later description of an item to the first, as JSON-LD has it, and return only the first."""
    first: dict[str, Fields] = {}
    joined = []
    for item in items:
        name = item.get("@id")
        if (
            not isinstance(name, str)
            or not name
            or item.keys() <= {"@id", "@type"}
            or (earlier := first.setdefault(name, item)) is item
            or _differ(earlier, item)
        ):
            joined.append(item)
        else:
            for key, value in item.items():
                known = listed(earlier.get(key))
                adds = key in _ADDITIVE and known and listed(value)[:1] != known[:1]
                earlier[key] = known + listed(value) if adds else earlier.get(key) or value
    return joined


def _differ(one: Fields, other: Fields) -> bool:
    """Return whether two items share an id by mistake, as when a template gives all the same one."""
    return any(one.get(key) and other.get(key) and one[key] != other[key] for key in ("name", "text"))


def _parsed(script: str) -> list[Any]:
    """Return a script's JSON values. One that is not JSON is read again with the usual slips mended."""
    values = list(_values(script))
    if values and values[-1] is _BROKEN:
        if "&quot;" in script.partition(":")[0] or "&#34;" in script.partition(":")[0]:
            script = html.unescape(script)
        mended = _FAULT.sub(_mended, _WRAPPING.sub("", script, count=1))
        values = max(values, list(_values(mended)), key=_count)
    return [value for value in values if value is not _BROKEN]


def _count(values: list[Any]) -> int:
    return sum(value is not _BROKEN for value in values)


def _mended(fault: re.Match[str]) -> str:
    """Drop a last comma or a comment, fill in a missing value, and escape a string's stray marks."""
    if fault[1] is None:
        return ": null" if fault[0].startswith(":") else ""
    mends = {'"': '\\"', "\\": "\\\\", "\\'": "'"}
    return '"' + _IN_STRING.sub(lambda match: mends.get(match[0], match[0]), fault[1]) + '"'


def _values(script: str) -> Iterator[Any]:
    position = 0
    while (wrapping := _WRAPPING.match(script, position)) and wrapping.end() < len(script):
        try:
            value, position = _DECODER.raw_decode(script, wrapping.end())
        except (ValueError, RecursionError):
            yield _BROKEN
            return
        yield value
