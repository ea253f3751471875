"""Steps from instructions that a page gives as text or HTML, with no item for each step."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bs4 import Tag

from stepgraph.core.sentences import numbered_parts
from stepgraph.readers.markup import lines_of, one_line, soup_of, text_of
from stepgraph.readers.page import listed

# It must not match text such as "<your name>".
_TAG = re.compile(r"</[a-zA-Z]\w*+>|<(?:br|hr|img|li|p)(?:\s[^<>]*+)?/?>", re.IGNORECASE)
_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_SENTENCE_END = tuple(".!?)。！？")  # noqa: RUF001


class Line(NamedTuple):
    text: str
    is_heading: bool = False
    images: tuple[Any, ...] = ()


def _decoded(text: str) -> str:
    """Unescape entities up to twice, since sites often encode them and tags twice. Stop at HTML tags."""
    for _ in range(2):
        text = text if _TAG.search(text) else html.unescape(text)
    return text.encode(errors="replace").decode()


def plain(value: Any) -> str:
    """Return a JSON-LD value as one line, without entities or tags."""
    text = " ".join(str(item) for item in listed(value) if isinstance(item, str | int | float))
    if _TAG.search(text := _decoded(text)):
        return one_line(html.unescape(text_of(soup_of(text))))
    return one_line(text)


def one_step(value: str | Tag) -> list[Line]:
    """Return the lines of one item of the instructions. It is one step, unless it is a list itself."""
    if isinstance(value, Tag) and (value.name in ("ol", "ul") or (value.name != "li" and value.li)):
        return list(_html_lines(value))
    text = plain(value) if isinstance(value, str) else text_of(value)
    return [Line(text, _announces(text), _images(value) if isinstance(value, Tag) else ())]


def all_steps(value: str | Tag) -> list[Line]:
    """Split a value that holds all of the instructions into steps and headings."""
    if isinstance(value, Tag):
        return list(_html_lines(value))
    text = _decoded(value).strip()
    if re.search(r"<(li|p)\b", text, re.IGNORECASE):
        return list(_html_lines(soup_of(text)))
    pieces = _numbered(text) or re.split(r"[\r\n]|<br\s*+/?>", text, flags=re.IGNORECASE)
    return _with_headings([line for piece in pieces if (line := plain(piece))])


def _html_lines(tag: Tag) -> Iterator[Line]:
    if tag.name == "li":
        yield Line(text_of(tag), images=_images(tag))
    elif tag.name in _HEADINGS:
        yield Line(text_of(tag), is_heading=True)
    elif tag.find(["li", *_HEADINGS]):
        for child in tag.children:
            if isinstance(child, Tag):
                yield from _html_lines(child)
            else:
                yield Line(one_line(child.get_text()))
    else:
        yield from _with_headings(lines_of(tag))


def _images(tag: Tag) -> tuple[Any, ...]:
    return tuple(image.get("data-src") or image.get("src") for image in tag.select("img"))


def _numbered(text: str) -> list[str]:
    """Return the parts of "1. Cut. 2. Fry.", or none if the text does not count up from 1."""
    opening, *parts = numbered_parts(text, r"(?:^|(?<=\s))(?:Step )?(\d{1,3})[.):、](?!\d)", 1)
    return [] if opening or len(parts) < 2 else parts


def _announces(text: str) -> bool:
    return text.endswith(":") and len(text.split()) <= 5


def _with_headings(texts: list[str]) -> list[Line]:
    """Return the texts as lines, with headings marked.

    Among sentences, a few words with no full stop are a heading.
    """
    are_sentences = 2 * sum(text.endswith(_SENTENCE_END) for text in texts) >= len(texts)

    def is_heading(text: str) -> bool:
        is_label = len(text.split()) <= 3 and len(text) < 30 and not text.endswith(_SENTENCE_END)
        return _announces(text) or (are_sentences and is_label)

    return [Line(text, n < len(texts) and is_heading(text)) for n, text in enumerate(texts, 1)]
