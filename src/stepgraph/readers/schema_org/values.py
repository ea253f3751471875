"""The values of an item's properties: other items, lists of things, and addresses."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, TypeVar

from bs4 import Tag

from stepgraph.readers.blocks.html import blocks_of
from stepgraph.readers.blocks.marks import read_marks
from stepgraph.readers.blocks.tree import Block, flatten
from stepgraph.readers.howto.cues import has_amount
from stepgraph.readers.howto.left_out import LeftOut
from stepgraph.readers.markup import HEADINGS, lines_of, one_line, text_of
from stepgraph.readers.page import Fields, Page, dig, is_video_file, listed
from stepgraph.readers.prose import plain, text_or_markup
from stepgraph.readers.schema_org.json_ld import MAX_DEPTH

T = TypeVar("T")
_UNIT_CODES = {"GRM": "g", "KGM": "kg", "MLT": "ml", "LTR": "l", "ONZ": "oz", "LBR": "lb"}
_UNIT_CODES |= {"G21": "cup", "G24": "tbsp", "G25": "tsp"}


class Values:
    def __init__(self, page: Page, items: list[Fields]) -> None:
        self.page = page
        described = (item for item in reversed(items) if not item.keys() <= {"@id", "@type"})
        self.items_by_id = {item["@id"]: item for item in described if isinstance(item.get("@id"), str)}
        self.embeds: list[str] = []

    def items(self, value: Any) -> list[Any]:
        """Return a value's items, with nested lists flattened, references resolved and `position` obeyed."""
        items = list(self._flattened(value))
        stated = [re.fullmatch(r"(\d{1,6})(?:\.0)?", plain(dig(item, "position"))) for item in items]
        positions = [int(match[1]) if match else None for match in stated]
        known = [position for position in positions if position is not None]
        if len(set(known)) < len(known) or 2 * len(known) <= len(items):
            return items
        # An item with no position, such as a tip, follows the highest position before it.
        highest = accumulate((position or 0 for position in positions), max)
        keys = [(top, 1) if own is None else (own, 0) for own, top in zip(positions, highest, strict=True)]
        return [items[n] for n in sorted(range(len(items)), key=keys.__getitem__)]

    def once(self, values: list[T], texts: list[str], is_markup: bool) -> list[T]:
        """Return a list that the page shows twice, as for wide and narrow screens, only once.

        Data that is not on show seldom has copies, so there a short run is taken to be meant.
        """
        for copies in (4, 3, 2):
            length, rest = divmod(len(texts), copies)
            if not rest and texts == texts[:length] * copies and len(set(texts)) > (1 if is_markup else 2):
                self.page.left_out.append(LeftOut("a second copy", texts[length:]))
                return values[:length]
        return values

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
        texts = [text for line in lines if (text := _without_mark(line))]
        return self.once(texts, texts, is_markup=any(isinstance(item, Tag) for item in listed(value)))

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

    # Mealie keeps a line that it has not parsed as a note, with a quantity of 1.
    if (
        field("note")
        and not field("food", "unit")
        and (thing.get("disableamount") or has_amount(field("note")))
    ):
        return field("note")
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
    """Return the things in an entry. One of several is a single thing, unless it plainly holds a list."""
    if isinstance(entry, Tag):
        is_list = entry.find(["li", *HEADINGS]) or (is_whole_list and len(lines_of(entry)) > 1)
        return (
            [b.text for b in flatten(blocks_of(entry)) if b.kind not in ("heading", "struck")]
            if is_list
            else [text_of(entry)]
        )
    lines = [text for line in re.split(r"[\r\n•]", entry) if (text := line.strip())]
    return lines if is_whole_list or all(has_amount(line) and " " in line for line in lines) else [entry]


def _without_mark(line: str) -> str:
    """Return a thing without its bullet, or nothing for a heading."""
    read_marks(block := Block("line", one_line(line)))
    is_label = block.text.endswith(":") or block.text.startswith("For the ")
    if block.kind in ("heading", "rule") or (is_label and not any(map(str.isdigit, block.text))):
        return ""
    return block.text if block.is_bullet else one_line(line)
