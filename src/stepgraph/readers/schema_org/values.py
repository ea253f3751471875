"""The values of an item's properties: other items, lists of things, and addresses."""

from collections.abc import Iterator
from typing import Any, TypeVar

from bs4 import Tag

from stepgraph.readers.blocks.marks import read_marks
from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.markup import lines_of, one_line, text_of
from stepgraph.readers.page import Fields, Page, dig, is_video_file, listed
from stepgraph.readers.prose import plain, text_or_markup
from stepgraph.readers.schema_org.json_ld import MAX_DEPTH

T = TypeVar("T")
_UNIT_CODES = {"GRM": "g", "KGM": "kg", "MLT": "ml", "LTR": "l", "ONZ": "oz", "LBR": "lb"}
_UNIT_CODES |= {"G21": "cup", "G24": "tbsp", "G25": "tsp"}


def once(values: list[T]) -> list[T]:
    """Return the values of a list that a page shows twice, as for wide and narrow screens, only once."""
    for copies in (4, 3, 2):
        length, rest = divmod(len(values), copies)
        if not rest and values == values[:length] * copies and len(set(values)) > 1:
            return values[:length]
    return values


class Values:
    def __init__(self, page: Page, items: list[Fields]) -> None:
        self.page = page
        described = (item for item in reversed(items) if not item.keys() <= {"@id", "@type"})
        self.items_by_id = {item["@id"]: item for item in described if isinstance(item.get("@id"), str)}
        self.embeds: list[str] = []

    def items(self, value: Any) -> list[Any]:
        """Return a value's items, with nested lists flattened, references resolved and `position` obeyed."""
        items = list(self._flattened(value))
        positions = [plain(dig(item, "position")) for item in items]
        if all(text.isdecimal() and len(text) < 9 for text in positions) and len({*positions}) == len(items):
            return [
                item for _, item in sorted(zip(map(int, positions), items, strict=True), key=lambda p: p[0])
            ]
        return items

    def _flattened(self, value: Any) -> Iterator[Any]:
        for item in listed(value):
            if isinstance(item, list):
                yield from self._flattened(item)
            elif isinstance(item, dict) and item.keys() <= {"@id", "@type"}:
                yield self.items_by_id.get(str(item.get("@id")), item)
            elif item:
                yield item

    def things(self, value: Any) -> list[str]:
        """Return a list of ingredients, tools or topics, without the headings among them."""
        entries = list(self._entries(value, set(), 0))
        lines = [line for entry in entries for line in _lines(entry, is_whole_list=len(entries) == 1)]
        return once([text for line in lines if (text := _without_mark(line))])

    def _entries(self, value: Any, seen: set[int], depth: int) -> Iterator[str | Tag]:
        for item in self.items(value):
            if not isinstance(item, dict):
                yield item if isinstance(item, Tag) else text_or_markup(str(item))
            elif id(item) in seen or depth > MAX_DEPTH:
                continue
            elif members := item.get("itemlistelement") or item.get("item"):
                seen.add(id(item))
                yield from self._entries(members, seen, depth + 1)
            else:
                yield _described(item)

    def urls(self, value: Any) -> list[str]:
        candidates = [dig(item, "contenturl") or dig(item, "url") or item for item in self.items(value)]
        return self.page.links(u.replace("&amp;", "&") for u in self.items(candidates) if isinstance(u, str))

    def videos(self, value: Any) -> list[str]:
        """Return the URLs of the video files, and add the players and streams to `embeds`."""
        files = []
        for video in self.items(value):
            content = self.urls(video)[:1]
            if content and (is_video_file(content[0]) or plain(dig(video, "encodingformat")) == "video/mp4"):
                files += content
            else:
                self.embeds += self.urls(dig(video, "embedurl"))[:1] or content
        return list(dict.fromkeys(files))


def _described(thing: Fields) -> str:
    """Return an ingredient that is given in fields, as schema.org or Mealie has them, as one line."""

    def field(*keys: str, of: Any = thing) -> str:
        values = (dig(of, key, "name") or dig(of, key) for key in keys)
        return next((text for value in values if value and (text := plain(value))), "")

    if written := field("display", "originaltext"):
        return written
    quantity = next((q for q in listed(thing.get("requiredquantity")) if isinstance(q, dict)), thing)
    amount = field("value", "requiredquantity", "quantity", "amount", of=quantity).removesuffix(".0")
    amount = amount or "-".join(
        filter(None, [field("minvalue", of=quantity), field("maxvalue", of=quantity)])
    )
    unit = field("unittext", "unit", of=quantity) or _UNIT_CODES.get(field("unitcode", of=quantity), "")
    name = " ".join(filter(None, [field("name", "text", "food"), field("note")]))
    if amount and name.startswith(f"{amount} "):
        return name
    return one_line(f"{amount} {unit} {name}") or text_of(thing.get("@element"))


def _lines(entry: str | Tag, is_whole_list: bool) -> list[str]:
    if isinstance(entry, Tag):
        return lines_of(entry) if is_whole_list or entry.name in ("ol", "ul") else [text_of(entry)]
    return entry.splitlines() if is_whole_list else [entry]


def _without_mark(line: str) -> str:
    """Return a thing without its bullet, or nothing for a heading."""
    read_marks(block := Block("line", one_line(line)))
    if block.kind in ("heading", "rule") or (block.text.endswith(":") and not block.text[0].isdigit()):
        return ""
    return block.text if block.is_bullet else one_line(line)
