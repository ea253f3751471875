"""Text that a site has put in a JSON string, with whatever tags and entities came along."""

import html
import re
from html.entities import html5
from typing import Any

from bs4 import Tag

from stepgraph.readers.markup import one_line, soup_of, text_of
from stepgraph.readers.page import listed

# It must not match text such as "<your name>".
_TAG = re.compile(r"</[a-zA-Z]\w*+>|<(?:br|hr|img|li|p)(?:\s[^<>]*+)?/?>", re.IGNORECASE)
_BLOCK_TAG = re.compile(r"<(?:p|li|div|h\d|tr)\b|<[^<>\n]*+\n", re.IGNORECASE)
_AMPERSAND = re.compile(r"&(#\d{1,7};?|#x[0-9a-f]{1,6};?|\w{1,32};|(?:amp|nbsp|quot)\b)?", re.IGNORECASE)


def _is_entity(ampersand: re.Match[str]) -> bool:
    """Return whether it starts an entity. HTML also reads one into "R&B&notes", which is never meant."""
    return bool(ampersand[1]) and (ampersand[1].startswith("#") or ampersand[1] in html5)


def unescaped(text: str) -> str:
    return _AMPERSAND.sub(lambda match: html.unescape(match[0]) if _is_entity(match) else match[0], text)


def text_or_markup(text: str) -> str | Tag:
    """Return a string without its entities, or parsed if it holds tags. Sites often encode both twice."""
    for _ in range(2):
        text = text if _TAG.search(text) else unescaped(text)
    if not _TAG.search(text):
        return text.encode(errors="replace").decode()
    if not _BLOCK_TAG.search(text):
        text = re.sub(
            r"(?:<br\s*+/?>)?(?:\r\n?|\n)", "<br>", text
        )  # Nothing else can say where its lines end.
    text = re.sub(r"&amp;(?=#?\w{1,32};)", "&", text)
    return soup_of(_AMPERSAND.sub(lambda m: m[0] if _is_entity(m) else "&amp;" + m[0][1:], text))


def plain(value: Any) -> str:
    """Return a value as one line, without entities or tags."""
    parts = (
        item if isinstance(item, Tag) else text_or_markup(str(item))
        for item in listed(value)
        if isinstance(item, str | int | float | Tag)
    )
    return one_line(" ".join(text_of(part) if isinstance(part, Tag) else part for part in parts))
