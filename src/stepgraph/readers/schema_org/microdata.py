"""A page's Recipes and HowTos in microdata, RDFa or a microformat, in the same form as its JSON-LD items.

A property's value is its element, where that has text, since only the markup says where each step ends and
what is hidden.
"""

import re
from collections.abc import Iterator
from typing import Any

from bs4 import Tag

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.markup import image_source, is_hidden
from stepgraph.readers.page import Fields, Page
from stepgraph.readers.schema_org.choice import instructions_of
from stepgraph.readers.schema_org.json_ld import MAX_DEPTH, local_name

_MAX_ITEMS = 10
_LINKS = {"url", "image", "license", "contenturl", "embedurl", "mainentityofpage"}
_CLASSES = {
    "p-name": "name",
    "fn": "name",
    "p-ingredient": "recipeingredient",
    "ingredient": "recipeingredient",
}
_METHOD_CLASS = re.compile(r"(?:[\w-]+-)?(?:instructions?|directions)")


def microdata(page: Page) -> list[Fields]:
    tags = page.soup.find_all(True)
    scopes = [tag for tag in tags if _types(tag) & {"recipe", "howto"}][:_MAX_ITEMS]
    reader = _Reader({str(tag["id"]): tag for tag in reversed(tags) if tag.has_attr("id")})
    recipes = [reader.recipe(scope) for scope in scopes]
    first = next((tag for tag in tags if "recipeinstructions" in _names(tag)), None)
    is_in_scope = first and not set(map(id, scopes)).isdisjoint(map(id, first.parents))
    if first and not (is_in_scope or any(scope.has_attr("itemref") for scope in scopes)):
        # Some pages forget the item's type, or end its element too soon.
        recipes.insert(0, reader.recipe(first.find_parent(itemscope=True) or page.soup))
    return recipes


def _types(tag: Tag) -> set[str]:
    types = {local_name(name) for name in str(tag.get("itemtype") or tag.get("typeof") or "").split()}
    return types | ({"recipe"} if _is_microformat(tag) else set())


def _is_microformat(tag: Tag) -> bool:
    return not {"h-recipe", "hrecipe"}.isdisjoint(tag.get_attribute_list("class"))


def _names(tag: Tag) -> list[str]:
    names = str(tag.get("itemprop") or tag.get("property") or "").split()
    return [local_name(name) for name in names if not name.startswith(("og:", "article:", "twitter:"))]


def _names_by_class(tag: Tag) -> list[str]:
    classes = map(str, tag.get_attribute_list("class"))
    names = {
        "recipeinstructions" if _METHOD_CLASS.fullmatch(name) else _CLASSES.get(name) for name in classes
    }
    return sorted(filter(None, names))


class _Reader:
    def __init__(self, tags_by_id: dict[str, Tag]) -> None:
        self.tags_by_id = tags_by_id
        self.seen: set[int] = set()  # References can form a cycle, or name one element many times.

    def recipe(self, scope: Tag) -> Fields:
        self.seen = set()
        item = self._item(scope, 0)
        if _is_microformat(scope) or not instructions_of(item):
            self.seen = set()
            item = self._item(scope, 0, by_class=True) | item
        return item | {"@type": sorted(_types(scope) & {"howto"}) or "recipe"}

    def _item(self, scope: Tag, depth: int, by_class: bool = False) -> Fields:
        if depth > MAX_DEPTH:
            raise StepgraphError(f"the microdata is nested over {MAX_DEPTH} deep")
        found: dict[str, dict[int, tuple[Tag, bool]]] = {}
        for name, tag, outer, hidden in self._properties(scope, by_class):
            values = found.setdefault(name, {})
            values.pop(id(outer), None)  # It only wraps the values, as a list's `ul` does.
            values[id(tag)] = tag, hidden
        item: Fields = {"@type": sorted(_types(scope)), "@element": scope}
        for name, values in found.items():
            shown = [tag for tag, hidden in values.values() if not hidden]
            tags = shown or [tag for tag, _ in values.values()]
            item[name] = [tag if by_class else self._value(tag, name, depth) for tag in tags]
        return item

    def _properties(self, scope: Tag, by_class: bool) -> Iterator[tuple[str, Tag, Tag | None, bool]]:
        """Yield each property's name and element, any element of that name around it, and if it is hidden."""
        references = (self.tags_by_id.get(name) for name in str(scope.get("itemref", "")).split())
        roots = [*scope.contents, *filter(None, references)]
        stack: list[tuple[Any, dict[str, Tag], bool]] = [(root, {}, False) for root in reversed(roots)]
        while stack:
            tag, around, hidden = stack.pop()
            if not isinstance(tag, Tag) or id(tag) in self.seen:
                continue
            self.seen.add(id(tag))
            names = _names_by_class(tag) if by_class else _names(tag)
            hidden = hidden or is_hidden(tag)
            yield from ((name, tag, around.get(name), hidden) for name in names)
            if by_class or not _is_scope(tag):
                around = around | dict.fromkeys(names[:10], tag) if names and len(around) < 50 else around
                stack += [(child, around, hidden) for child in reversed(tag.contents)]

    def _value(self, tag: Tag, name: str, depth: int) -> Any:
        if _is_scope(tag):
            return self._item(tag, depth + 1)
        if tag.name == "img":
            return image_source(tag)
        if tag.name == "link" or (tag.name == "a" and name in _LINKS):
            return tag.get("href")
        return tag.get("content") or tag.get("src") or tag


def _is_scope(tag: Tag) -> bool:
    return tag.has_attr("itemscope") or (tag.has_attr("typeof") and tag.has_attr("property"))
