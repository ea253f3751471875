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
    """Return the first Recipe or HowTo that has steps, since a page with several puts the main one first."""
    for source in (json_ld, microdata):
        items = source(page)
        items_by_id = {
            item["@id"]: item for item in items if isinstance(item.get("@id"), str) and len(item) > 2
        }
        recipes = [item for item in items if types_of(item) & {"recipe", "howto"} and _inside(item)]
        for item in recipes[:_MAX_TRIED]:
            if fields := _Reader(page, items_by_id).procedure(item):
                return fields
    return None


def listed_pages(page: Page) -> list[str]:
    """Return the URLs of the members of a page's ItemLists."""
    lists = (item for item in json_ld(page) if "itemlist" in types_of(item))
    members = (member for item in lists for member in objects(item.get("itemlistelement")))
    return page.links(m.get("url") or dig(m, "item", "url") or m.get("item") for m in members)


def _inside(item: Fields) -> Any:
    return next(filter(None, map(item.get, STEP_KEYS)), None)


class _Reader:
    def __init__(self, page: Page, items_by_id: dict[str, Fields]) -> None:
        self.page, self.items_by_id = page, items_by_id
        self.embeds: list[str] = []
        self.visited: set[int] = set()

    def procedure(self, item: Fields) -> Fields | None:
        videos = self._videos(item)
        with_text = (step for step in self._steps(_inside(item), None, 0) if step["text"])
        # One step over the limit is enough for validation to reject the procedure.
        if not (steps := list(islice(with_text, MAX_STEPS + 1))):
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
        """Yield a value's items, flattening nested lists and resolving each `@id` reference."""
        for item in listed(value):
            if isinstance(item, list):
                yield from self._items(item)
            elif isinstance(item, dict) and len(item) <= 2 and isinstance(item.get("@id"), str):
                yield self.items_by_id.get(item["@id"], item)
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
            elif isinstance(item, dict) and id(item) not in self.visited:  # References can form a cycle.
                self.visited.add(id(item))
                yield from self._section_or_step(item, section, depth)

    def _section_or_step(self, item: Fields, section: str | None, depth: int) -> Iterator[Fields]:
        name, kinds = plain(item.get("name")), types_of(item)
        children = list(self._items(_inside(item) or item.get("item")))
        parts = [part for part in objects(children) if types_of(part) & _PARTS_OF_A_STEP]
        if "howtosection" in kinds or (
            children and not ("howtostep" in kinds and (parts or item.get("text")))
        ):
            yield from self._steps(children or item.get("text"), name.rstrip(":") or section, depth + 1)
            return
        text = plain(item.get("text")) or plain([plain(part.get("text")) for part in parts])
        yield {
            "text": text or plain(item.get("description")) or name,
            "section": section,
            "images": self._urls([node.get("image") for node in (item, *parts)]),
            "videos": self._videos(item),
        }

    def _names(self, value: Any) -> list[str]:
        names = (dig(item, "name") or dig(item, "text") or item for item in self._items(value))
        entries = list(names)
        if len(entries) == 1 and isinstance(entries[0], str):
            entries = entries[0].splitlines()  # One string can hold the whole list.
        return [text for name in entries if (text := plain(name))]

    def _urls(self, value: Any) -> list[str]:
        candidates = (dig(item, "contenturl") or dig(item, "url") or item for item in self._items(value))
        return self.page.links(
            url.replace("&amp;", "&") for url in self._items(list(candidates)) if isinstance(url, str)
        )

    def _videos(self, owner: Fields) -> list[str]:
        """Return the URLs of an item's video files, and add its players and streams to `embeds`."""
        files = []
        for video in self._items(owner.get("video")):
            content = self._urls(video)[:1]
            if content and (is_video_file(content[0]) or plain(dig(video, "encodingformat")) == "video/mp4"):
                files += content
            else:
                self.embeds += self._urls(dig(video, "embedurl"))[:1] or content
        return list(dict.fromkeys(files))
