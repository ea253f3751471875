"""Which of a page's Recipes and HowTos is the page's own."""

from urllib.parse import urlsplit

from stepgraph.readers.markup import text_of
from stepgraph.readers.page import Fields, Page, dig, listed
from stepgraph.readers.prose import plain
from stepgraph.readers.schema_org.json_ld import types_of

STEP_KEYS = ("recipeinstructions", "step", "steps", "itemlistelement")


def is_recipe(item: Fields) -> bool:
    kinds = types_of(item)
    return bool(kinds & {"recipe", "howto"}) or (not kinds and "recipeinstructions" in item)


def name_of(item: Fields) -> str:
    return plain(listed(item.get("name") or item.get("headline"))[:1])


def ranked(recipes: list[Fields], page: Page) -> list[Fields]:
    """Return the recipes with the likeliest to be the page's own first, and otherwise in their order."""
    headline = text_of(page.soup.h1).casefold()
    page_title = text_of(page.soup.title).casefold()

    def claim(item: Fields) -> tuple[bool, ...]:
        addresses = _addresses(item, page)
        is_here = _address(page.url) in addresses
        name = name_of(item).casefold()
        is_headline = name == headline != ""
        is_named = bool(name) and (name in headline or name in page_title)
        is_elsewhere = bool(addresses and page.url) and not (is_here or is_headline)
        # A HowTo beside a Recipe is nearly always its summary.
        return not is_elsewhere, "howto" not in types_of(item), is_headline, is_here, is_named

    return sorted(recipes, key=claim, reverse=True) if len(recipes) > 1 else recipes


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
        if other_name == name or (len(others) <= 2 and not (name and other_name)):
            whole |= {key: value for key, value in other.items() if not whole.get(key)}
    return whole
