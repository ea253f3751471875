"""HTML, and the text that a reader sees in it."""

import re
import warnings
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.element import CData, NavigableString, PageElement
from w3lib.encoding import html_to_unicode

from stepgraph.core.errors import StepgraphError

MAX_DEPTH = 500
MAX_ELEMENTS = 100_000
UNSEEN = {"script", "style", "noscript", "template", "iframe", "video", "svg", "button", "select"}
STRUCK = {"s", "del", "strike"}
HEADINGS = {f"h{level}" for level in range(1, 7)}
BLOCKS = HEADINGS | set(
    "address article aside blockquote br dd details div dt figcaption figure footer header hr li main nav ol "
    "p pre section summary table td th tr ul".split()
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDING_CLASSES = {"sr-only", "screen-reader-text", "visually-hidden", "visuallyhidden", "d-none", "ad"}
_SHOWING_CLASS = re.compile(r"d-(?:sm|md|lg|xl)-")  # It shows the element again on a wider screen.
_SUPERSCRIPTS = str.maketrans("0123456789oO", "⁰¹²³⁴⁵⁶⁷⁸⁹°°")
_SLASHES = ("/", "\N{FRACTION SLASH}", "\N{DIVISION SLASH}")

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


class End(NamedTuple):
    """The end of an element, in a walk."""

    tag: Tag


def decoded(content: bytes, charset: str | None = None) -> str:
    """Decode a page as a browser does: by byte order mark, HTTP `charset`, its declaration, or a guess.

    Valid UTF-8 beyond ASCII is UTF-8, since a page that was converted often keeps its old declaration.
    """
    if not content.isascii():
        with suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig")
    return html_to_unicode(f"text/html; charset={charset}" if charset else None, content)[1]


def soup_of(markup: Any) -> BeautifulSoup:
    """Parse a page or a fragment. A value that is not markup, such as JSON's null, gives an empty tree."""
    text = markup if isinstance(markup, str) else ""
    # JSON can hold an unpaired surrogate, which the round trip replaces.
    return _BoundedSoup(text.encode(errors="replace").decode(), "lxml")


def one_line(text: str) -> str:
    return " ".join(text.split())


def is_hidden(tag: Tag) -> bool:
    """Return whether the markup hides an element. A tab that is not open is only a click away."""
    if not tag.attrs:
        return False
    classes = [str(name) for name in tag.get_attribute_list("class")]
    return tag.get("role") != "tabpanel" and (
        tag.get("hidden") in ("", "hidden", "true")
        or bool(_HIDING_STYLE.search(str(tag.get("style", ""))))
        or (not _HIDING_CLASSES.isdisjoint(classes) and not any(map(_SHOWING_CLASS.match, classes)))
    )


def walk(root: Tag, skipped: Container[int] = ()) -> Iterator[Tag | End | str]:
    """Yield the start and end of each element that is shown, and the text between them.

    `skipped` holds the `id` of any other elements to leave out. The root itself counts as shown. An element
    that is struck out comes without its content, which its author has withdrawn.
    """
    stack: list[PageElement | End] = [End(root), *reversed(root.contents)]
    text = ""
    yield root
    while stack:
        node = stack.pop()
        if isinstance(node, End):
            yield node
        elif type(node) in (NavigableString, CData):
            yield (text := str(node))
        elif isinstance(node, Tag) and not (node.name in UNSEEN or id(node) in skipped or is_hidden(node)):
            if text[-1:].isdigit() and node.name != "sup" and _is_fraction(node):
                yield " "  # Otherwise 1 and 1/2 would make 11/2.
            if node.name == "sup" and (raised := _raised(node, text[-1:].isdigit())):
                yield (text := raised)
            else:
                yield node
                stack += [End(node), *reversed([] if node.name in STRUCK else node.contents)]


def _is_fraction(tag: Tag) -> bool:
    only = tag.contents[0] if len(tag.contents) == 1 else None
    return isinstance(only, str) and bool(re.fullmatch(r"\d[/\N{FRACTION SLASH}]\d+", only))


def _raised(sup: Tag, follows_digit: bool) -> str | None:
    """Return raised text in a form that cannot run into the number before it, or None to read it as it is."""
    if not (text := sup.string):
        return None
    following = sup.next_sibling.get_text().lstrip() if sup.next_sibling else ""
    if following.startswith(_SLASHES) or any(slash in text for slash in _SLASHES):
        return f" {text}" if follows_digit else None
    return text.translate(_SUPERSCRIPTS) if follows_digit and re.fullmatch(r"[0-9]+|[oO]", text) else None


def lines_of(tag: Tag | None, without: str | None = None) -> list[str]:
    """Return the text of each block, leaving out the elements that match the selector `without`."""
    if tag is None:
        return []
    lines = [list[str]()]
    for event in walk(tag, set(map(id, tag.select(without))) if without else ()):
        if isinstance(event, str):
            lines[-1].append(event)
        elif (event.tag if isinstance(event, End) else event).name in BLOCKS:
            lines.append([])
    return [text for pieces in lines if (text := one_line("".join(pieces)))]


def text_of(tag: Tag | None, without: str | None = None) -> str:
    return " ".join(lines_of(tag, without))


def list_items(tag: Tag | None) -> list[str]:
    """Return the text of each `li`, without the lists nested in it."""
    items = tag.select("li") if tag else []
    return [text for item in items if (text := text_of(item, "ul, ol, sup.reference"))]


def image_source(image: Tag) -> str:
    """Return an `img`'s address. A lazily loaded one has only a placeholder in `src`."""
    sources = (str(image.get(name, "")).strip() for name in ("data-lazy-src", "data-src", "src"))
    return next((source for source in sources if source and not source.startswith("data:")), "")
