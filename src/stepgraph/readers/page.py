"""A parsed page, and what all the sites' readers do with one."""

import copy
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

from stepgraph.storage.media import is_url

_BLOCKS = ["br", "div", "h1", "h2", "h3", "h4", "li", "p", "td", "tr"]


def document_id(url: str) -> str:
    """A page's address without its scheme, query or `www.`."""
    parts = urlsplit(url)
    return parts.netloc.lower().removeprefix("www.") + unquote(parts.path).rstrip("/")


def text_of(tag: Tag | None, without: str = "script, style, noscript") -> str:
    """The text that a reader sees, on one line."""
    if tag is None:
        return ""
    tag = copy.copy(tag)
    for hidden in tag.select(without):
        hidden.extract()
    for block in tag.find_all(_BLOCKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return re.sub(r"\s+", " ", tag.get_text()).strip()


@dataclass(frozen=True)
class Page:
    soup: BeautifulSoup
    url: str

    def links(self, references: Iterable[object]) -> list[str]:
        """Absolute URLs, each once. A page may name nothing else, least of all a local file."""
        urls = []
        for reference in references:
            if isinstance(reference, str) and reference.strip():
                try:
                    urls.append(urljoin(self.url, reference.strip()))
                except ValueError:
                    continue
        return [url for url in dict.fromkeys(urls) if is_url(url)]

    def texts(self, selector: str) -> list[str]:
        return [text for tag in self.soup.select(selector) if (text := text_of(tag))]
