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

# A reply that is not HTML simply has no steps.
warnings.filterwarnings("ignore", category=UnusualUsageWarning)


class _BoundedSoup(BeautifulSoup):
    elements = 0

    def pushTag(self, tag: Tag) -> None:
        # The limits apply while parsing, because selectors take time in proportion to both size and depth.
        self.elements += 1
        if self.elements > MAX_ELEMENTS:
            raise StepgraphError(f"the markup has over {MAX_ELEMENTS:,} elements")
        if len(self.tagStack) > MAX_DEPTH:
            raise StepgraphError(f"the markup is nested over {MAX_DEPTH} deep")
        super().pushTag(tag)


def decoded(content: bytes, charset: str | None = None) -> str:
    """Decode a page as a browser does: by byte order mark, HTTP `charset`, its declaration, or a guess."""
    return html_to_unicode(f"text/html; charset={charset}" if charset else None, content)[1]


def soup_of(markup: Any) -> BeautifulSoup:
    """Parse a page or a fragment. A value that is not markup, such as JSON's null, gives an empty tree."""
    text = markup if isinstance(markup, str) else ""
    # JSON can hold an unpaired surrogate, which the round trip replaces.
    return _BoundedSoup(text.encode(errors="replace").decode(), "lxml")


def one_line(text: str) -> str:
    return " ".join(text.split())


def lines_of(tag: Tag | None, without: str | None = None) -> list[str]:
    """Return the text of each block, leaving out the elements that match the selector `without`."""
    if tag is None:
        return []
    hidden = {id(element) for element in tag.select(without)} if without else set()
    lines = [list[str]()]
    stack: list[PageElement | None] = [tag]  # None marks the end of a line.
    while stack:
        node = stack.pop()
        if node is None:
            lines.append([])
        elif type(node) in (NavigableString, CData):
            lines[-1].append(str(node))
        elif isinstance(node, Tag) and node.name not in UNSEEN and id(node) not in hidden:
            line_break = [None] if node.name in BLOCKS else []
            stack += [*line_break, *reversed(node.contents), *line_break]
    return [text for pieces in lines if (text := one_line("".join(pieces)))]


def text_of(tag: Tag | None, without: str | None = None) -> str:
    return " ".join(lines_of(tag, without))


def list_items(tag: Tag | None) -> list[str]:
    """Return the text of each `li`, without the lists nested in it."""
    items = tag.select("li") if tag else []
    return [text for item in items if (text := text_of(item, "ul, ol, sup.reference"))]
