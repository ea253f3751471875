"""A schema.org Recipe or HowTo, on any site."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from bs4 import Tag

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import MAX_STEPS
from stepgraph.readers.page import Fields, Page, dig, is_video_file, listed, objects
from stepgraph.readers.prose import all_steps, one_step, plain
from stepgraph.readers.structured import MAX_DEPTH, STEP_KEYS, json_ld, microdata, types_of

_MAX_TRIED = 10
_PARTS_OF_A_STEP = {"howtodirection", "howtotip"}


def read(page: Page) -> Fields | None:
    """The first one that has steps. A page that has several gives the main one first."""
    for source in (json_ld, microdata):
        items = source(page)
        described = {
            item["@id"]: item for item in items if isinstance(item.get("@id"), str) and len(item) > 2
        }
        recipes = [item for item in items if types_of(item) & {"recipe", "howto"} and _inside(item)]
        for item in recipes[:_MAX_TRIED]:
            if fields := _Reader(page, described).procedure(item):
                return fields
    return None


def listed_pages(page: Page) -> list[str]:
    """The members of a page's ItemLists."""
    lists = (item for item in json_ld(page) if "itemlist" in types_of(item))
    members = (member for item in lists for member in objects(item.get("itemlistelement")))
    return page.links(m.get("url") or dig(m, "item", "url") or m.get("item") for m in members)


def _inside(item: Fields) -> Any:
    return next(filter(None, map(item.get, STEP_KEYS)), None)


class _Reader:
    def __init__(self, page: Page, described: dict[str, Fields]) -> None:
        self.page, self.described = page, described
        self.embeds: list[str] = []
        self.visited: set[int] = set()

    def procedure(self, item: Fields) -> Fields | None:
        videos = self._videos(item)
        with_text = (step for step in self._steps(_inside(item), None, 0) if step["text"])
        if not (steps := list(islice(with_text, MAX_STEPS + 1))):  # enough for the record to refuse
            return None
        licences = self._urls(item.get("license"))
        return {
            "title": plain(listed(item.get("name") or item.get("headline"))[:1]),
            "licence": next(iter(licences), None),
            "topics": self._names(item.get("recipecategory")),
            "ingredients": self._names(item.get("recipeingredient") or item.get("ingredients"))
            or self._names(item.get("supply")),
            "things_needed": self._names(item.get("tool")),
            "videos": videos,
            "embeds": list(dict.fromkeys(self.embeds)),
            "sections": "parts" if any(step["section"] for step in steps) else None,
            "steps": steps,
        }

    def _items(self, value: Any) -> Iterator[Any]:
        """Nested lists are flattened, and an `@id` stands for the item that it names."""
        for item in listed(value):
            if isinstance(item, list):
                yield from self._items(item)
            elif isinstance(item, dict) and len(item) <= 2 and isinstance(item.get("@id"), str):
                yield self.described.get(item["@id"], item)
            elif item:
                yield item

    def _steps(self, value: Any, section: str | None, depth: int) -> Iterator[Fields]:
        if depth > MAX_DEPTH:
            raise StepgraphError(f"the steps are nested over {MAX_DEPTH} deep")
        items = list(self._items(value))
        for item in items:
            if isinstance(item, str | Tag):
                for line in (all_steps if len(items) == 1 else one_step)(item):
                    if line.is_heading:
                        section = line.text.rstrip(":")
                    else:
                        yield {"text": line.text, "section": section, "images": self.page.links(line.images)}
            elif isinstance(item, dict) and id(item) not in self.visited:  # references can form a loop
                self.visited.add(id(item))
                yield from self._section_or_step(item, section, depth)

    def _section_or_step(self, item: Fields, section: str | None, depth: int) -> Iterator[Fields]:
        name, kinds = plain(item.get("name")), types_of(item)
        inside = list(self._items(_inside(item) or item.get("item")))
        parts = [part for part in objects(inside) if types_of(part) & _PARTS_OF_A_STEP]
        if "howtosection" in kinds or (inside and not ("howtostep" in kinds and (parts or item.get("text")))):
            yield from self._steps(inside or item.get("text"), name.rstrip(":") or section, depth + 1)
            return
        text = plain(item.get("text")) or plain([plain(part.get("text")) for part in parts])
        yield {
            "text": text or plain(item.get("description")) or name,
            "section": section,
            "images": self._urls([own.get("image") for own in (item, *parts)]),
            "videos": self._videos(item),
        }

    def _names(self, value: Any) -> list[str]:
        names = (dig(item, "name") or dig(item, "text") or item for item in self._items(value))
        found = list(names)
        if len(found) == 1 and isinstance(found[0], str):
            found = found[0].splitlines()  # a whole list in one string
        return [text for name in found if (text := plain(name))]

    def _urls(self, value: Any) -> list[str]:
        found = (dig(item, "contenturl") or dig(item, "url") or item for item in self._items(value))
        return self.page.links(
            url.replace("&amp;", "&") for url in self._items(list(found)) if isinstance(url, str)
        )

    def _videos(self, owner: Fields) -> list[str]:
        """Its video files. A player or a stream goes to `embeds`."""
        files = []
        for video in self._items(owner.get("video")):
            content = self._urls(video)[:1]
            if content and (is_video_file(content[0]) or plain(dig(video, "encodingformat")) == "video/mp4"):
                files += content
            else:
                self.embeds += self._urls(dig(video, "embedurl"))[:1] or content
        return list(dict.fromkeys(files))
