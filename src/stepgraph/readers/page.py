"""A page on its way into a reader, and what comes out when it holds no procedure."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.markup import decoded, soup_of
from stepgraph.storage.media import is_url

Fields = dict[str, Any]  # of a procedure or a step, not yet validated
Kind = Literal[
    "listing",
    "collection",
    "empty_shell",
    "intro_only",
    "article_without_steps",
    "missing_page",
    "login_wall",
    "api_error",
    "unrecognised",
]
_VIDEO_FILE = re.compile(r"\.(mp4|m4v|mov|webm|mkv|ogv|avi|flv|mpe?g|wmv)$", re.IGNORECASE)


@dataclass(frozen=True)
class NoProcedure:
    kind: Kind
    pages: list[str] = field(default_factory=list)  # that a listing or a collection names
    listings: list[str] = field(default_factory=list)  # its subcategories
    continued_at: str | None = None  # a listing's next page, or the API reply that fills a shell
    topics: list[str] = field(default_factory=list)

    @property
    def content_url(self) -> str | None:
        """Where an empty shell's content is."""
        return self.continued_at if self.kind == "empty_shell" else None


@dataclass
class Page:
    content: bytes
    url: str = ""  # what its links are relative to
    charset: str | None = None  # from the reply's Content-Type

    @cached_property
    def data(self) -> Fields:
        """An API's reply. It is empty for HTML."""
        if not re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*\{", self.content):  # after any byte order mark
            return {}
        try:
            return dict(json.loads(self._json_text(), strict=False))
        except RecursionError:
            raise StepgraphError("the JSON is nested too deeply") from None
        except ValueError as error:
            raise StepgraphError(f"the JSON is damaged or cut short ({error})") from None

    def _json_text(self) -> str:
        """JSON is Unicode whatever its reply says, so the charset counts only where the bytes are not."""
        try:
            return self.content.decode(json.detect_encoding(self.content), "surrogatepass")
        except UnicodeDecodeError:
            if not self.charset:
                raise
            return decoded(self.content, self.charset)

    @cached_property
    def soup(self) -> BeautifulSoup:
        return soup_of("" if self.data else decoded(self.content, self.charset))

    def links(self, references: Iterable[object]) -> list[str]:
        """Absolute URLs, each once. A page may name nothing else, least of all a local file."""
        urls = []
        for reference in references:
            if isinstance(reference, str) and reference.strip():
                try:
                    url = urljoin(self.url or "https:", reference.strip())
                    if is_url(url) and urlsplit(url).hostname and url.isprintable():
                        urls.append(url.replace(" ", "%20"))
                except ValueError:
                    continue
        return list(dict.fromkeys(urls))

    def link(self, *references: object) -> str | None:
        return next(iter(self.links(references)), None)

    def values(self, selector: str, attribute: str = "content") -> list[str]:
        return [str(tag[attribute]) for tag in self.soup.select(selector) if tag.get(attribute)]

    @property
    def site_name(self) -> str:
        return " ".join(self.values('meta[property="og:site_name"]')).lower()


def listed(value: Any) -> list[Any]:
    """A JSON value that may be missing, one item, or a list of them."""
    return value if isinstance(value, list) else [] if value is None else [value]


def objects(value: Any) -> list[Fields]:
    return [item for item in listed(value) if isinstance(item, dict)]


def dig(value: Any, *keys: str) -> Any:
    """`value[a][b]`, or None where a reply has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_video_file(url: str) -> bool:
    return bool(_VIDEO_FILE.search(urlsplit(url).path))
