"""A page's Recipes and HowTos in microdata, RDFa or a microformat, in the same form as its JSON-LD items.

A property's value is its element, where that has text, since only the markup says where each step ends and
what is hidden.
"""

from collections.abc import Iterator
from typing import Any

from bs4 import Tag

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.markup import image_source, is_hidden
from stepgraph.readers.page import Fields, Page
from stepgraph.readers.schema_org.json_ld import MAX_DEPTH, local_name

_MAX_ITEMS = 10
_LINKS = {"url", "image", "license", "contenturl", "embedurl", "mainentityofpage"}
_CLASSES = {
    "p-name": "name",
    "fn": "name",
    "p-ingredient": "recipeingredient",
    "ingredient": "recipeingredient",
}
_CLASSES |= dict.fromkeys(("e-instructions", "instructions", "instruction"), "recipeinstructions")


def microdata(page: Page) -> list[Fields]:
    tags = page.soup.find_all(True)
    scopes = [tag for tag in tags if _types(tag) & {"recipe", "howto"}][:_MAX_ITEMS]
    if not scopes:  # Some pages mark the instructions and forget the item's type.
        first = next((tag for tag in tags if "recipeinstructions" in _names(tag)), None)
        scopes = [first.find_parent(itemscope=True) or page.soup] if first else []
    reader = _Reader({str(tag["id"]): tag for tag in reversed(tags) if tag.has_attr("id")})
    return [reader.recipe(scope) for scope in scopes]


def _types(tag: Tag) -> set[str]:
    types = {local_name(name) for name in str(tag.get("itemtype") or tag.get("typeof") or "").split()}
    return types | ({"recipe"} if _is_microformat(tag) else set())


def _is_microformat(tag: Tag) -> bool:
    return not {"h-recipe", "hrecipe"}.isdisjoint(tag.get_attribute_list("class"))


def _names(tag: Tag) -> list[str]:
    names = str(tag.get("itemprop") or tag.get("property") or "").split()
    return [local_name(name) for name in names if not name.startswith(("og:", "article:", "twitter:"))]


class _Reader:
    def __init__(self, tags_by_id: dict[str, Tag]) -> None:
        self.tags_by_id = tags_by_id
        self.seen: set[int] = set()  # References can form a cycle, or name one element many times.

    def recipe(self, scope: Tag) -> Fields:
        self.seen = set()
        item = self._item(scope, 0)
        if _is_microformat(scope):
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
            classes = tag.get_attribute_list("class") if by_class else []
            names = (
                list({_CLASSES[name] for name in classes if name in _CLASSES}) if by_class else _names(tag)
            )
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
    return tag.has_attr("itemscope") or tag.has_attr("typeof")
