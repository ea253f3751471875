"""HTML, and the text that a reader sees in it."""

import warnings
from typing import Any

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.element import CData, NavigableString, PageElement
from w3lib.encoding import html_to_unicode

from stepgraph.core.errors import StepgraphError

MAX_DEPTH = 500
MAX_ELEMENTS = 100_000
UNSEEN = {"script", "style", "noscript", "template", "iframe", "video", "svg"}
BLOCKS = {"blockquote", "br", "dd", "div", "dt", "figcaption", "hr", "li", "ol", "p", "pre", "td", "th", "ul"}
BLOCKS |= {f"h{level}" for level in range(1, 7)}

warnings.filterwarnings("ignore", category=UnusualUsageWarning)  # a reply that is not HTML has no steps


class _BoundedSoup(BeautifulSoup):
    elements = 0

    def pushTag(self, tag: Tag) -> None:
        # Stop while parsing: selectors take time in proportion to both.
        self.elements += 1
        if self.elements > MAX_ELEMENTS:
            raise StepgraphError(f"the markup has over {MAX_ELEMENTS:,} elements")
        if len(self.tagStack) > MAX_DEPTH:
            raise StepgraphError(f"the markup is nested over {MAX_DEPTH} deep")
        super().pushTag(tag)


def decoded(content: bytes, charset: str | None = None) -> str:
    """As a browser does it: by a byte order mark, the HTTP `charset`, the page's own word, or a guess."""
    return html_to_unicode(f"text/html; charset={charset}" if charset else None, content)[1]


def soup_of(markup: Any) -> BeautifulSoup:
    """A page or a fragment. A value that is not markup, such as JSON's null, gives an empty one."""
    text = markup if isinstance(markup, str) else ""
    return _BoundedSoup(text.encode(errors="replace").decode(), "lxml")  # JSON can hold half a surrogate pair


def one_line(text: str) -> str:
    return " ".join(text.split())


def lines_of(tag: Tag | None, without: str | None = None) -> list[str]:
    """The text of each block, leaving out what the selector `without` finds."""
    if tag is None:
        return []
    hidden = {id(found) for found in tag.select(without)} if without else set()
    lines = [list[str]()]
    waiting: list[PageElement | None] = [tag]  # None ends a line
    while waiting:
        node = waiting.pop()
        if node is None:
            lines.append([])
        elif type(node) in (NavigableString, CData):
            lines[-1].append(str(node))
        elif isinstance(node, Tag) and node.name not in UNSEEN and id(node) not in hidden:
            edge = [None] if node.name in BLOCKS else []
            waiting += [*edge, *reversed(node.contents), *edge]
    return [text for pieces in lines if (text := one_line("".join(pieces)))]


def text_of(tag: Tag | None, without: str | None = None) -> str:
    return " ".join(lines_of(tag, without))


def list_items(tag: Tag | None) -> list[str]:
    """The text of each `li`, apart from the lists inside it."""
    items = tag.select("li") if tag else []
    return [text for item in items if (text := text_of(item, "ul, ol, sup.reference"))]
