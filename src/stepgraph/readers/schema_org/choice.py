"""Which of a page's Recipes and HowTos is the page's own."""

import re
from typing import Any
from urllib.parse import urlsplit

from stepgraph.readers.markup import text_of
from stepgraph.readers.page import Fields, Page, dig, listed, objects
from stepgraph.readers.prose import plain
from stepgraph.readers.schema_org.json_ld import types_of

_WORD = re.compile(r"\w{3,}")
_STEP_KEYS = ("recipeinstructions", "step", "steps", "itemlistelement", "instructions")


def is_recipe(item: Fields) -> bool:
    kinds = types_of(item)
    is_tandoors = any("instruction" in step for step in objects(item.get("steps")))
    return bool(kinds & {"recipe", "howto"}) or "recipeinstructions" in item or (is_tandoors and not kinds)


def instructions_of(item: Fields) -> Any:
    return next(filter(None, map(item.get, _STEP_KEYS)), None)


def name_of(item: Fields) -> str:
    return plain(listed(item.get("name") or item.get("headline"))[:1])


def own_recipes(recipes: list[Fields], page: Page) -> list[Fields]:
    """Return the recipes that may be the page's own, with the likeliest first."""
    if len(recipes) < 2:
        return recipes
    headline, page_title = text_of(page.soup.h1).casefold(), text_of(page.soup.title).casefold()
    has_headline = any(name_of(item).casefold() == headline != "" for item in recipes)
    page_words = set(_WORD.findall(f"{headline} {page_title}"))

    def claim(item: Fields) -> tuple[bool, ...]:
        addresses, name = _addresses(item, page), name_of(item).casefold()
        is_here, is_headline = _address(page.url) in addresses, name == headline != ""
        is_elsewhere = bool(addresses and page.url)
        is_unrelated = has_headline and bool(name) and page_words.isdisjoint(_WORD.findall(name))
        may_be_own = is_here or is_headline or not (is_elsewhere or is_unrelated)
        is_named = bool(name) and (name in headline or name in page_title)
        # A HowTo beside a Recipe is nearly always its summary.
        return may_be_own, "howto" not in types_of(item), is_headline, is_here, is_named

    claims = sorted(((claim(item), item) for item in recipes), key=lambda pair: pair[0], reverse=True)
    return [item for strength, item in claims if strength[0]] or recipes


def _addresses(item: Fields, page: Page) -> set[tuple[str, ...]]:
    values = (value for key in ("url", "mainentityofpage", "@id") for value in listed(item.get(key)))
    return set(map(_address, page.links(dig(value, "@id") or dig(value, "url") or value for value in values)))


def _address(url: str) -> tuple[str, ...]:
    parts = urlsplit(url)
    return parts.netloc.lower().removeprefix("www."), parts.path.rstrip("/"), parts.query


def completed(recipe: Fields, others: list[Fields]) -> Fields:
    """Return the recipe with what it lacks taken from the other items that describe the same one."""
    name, whole = name_of(recipe).casefold(), dict(recipe)
    for other in others:
        other_name = name_of(other).casefold()
        is_alike = name in other_name or other_name in name  # An item with no name is like any.
        if other_name == name or (len(others) <= 2 and is_alike and types_of(other) == types_of(recipe)):
            whole |= {key: value for key, value in other.items() if not whole.get(key)}
    return whole
