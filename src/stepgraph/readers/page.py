"""A reader's input (`Page`), and its result for a page that holds no procedure (`NoProcedure`)."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.howto.left_out import LeftOut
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
    pages: list[str] = field(default_factory=list)  # the URLs that a listing or a collection names
    listings: list[str] = field(default_factory=list)  # its subcategories
    continued_at: str | None = None  # a listing's next page, or the API reply that fills a shell
    topics: list[str] = field(default_factory=list)
    is_mostly_prose: bool = (
        False  # Then it only serves as a listing, and may be an article that we cannot read.
    )

    @property
    def content_url(self) -> str | None:
        """Return the URL of an empty shell's content, or None for any other kind of page."""
        return self.continued_at if self.kind == "empty_shell" else None


@dataclass
class Page:
    content: bytes
    url: str = ""  # which its links are relative to, unless it has a `<base>`
    charset: str | None = None  # from the reply's Content-Type
    left_out: list[LeftOut] = field(default_factory=list)  # A reader adds the text that it does not use.
    is_unmarked: bool = False  # A reader sets it when only the page's layout showed the steps.

    @cached_property
    def json(self) -> Any:
        """Return the parsed content of an API reply or a saved recipe, or None for HTML."""
        # The brace may follow a byte order mark.
        if not re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*+(?:\[[\0\s]*+)?\{", self.content):
            return None
        try:
            return json.loads(self._json_text(), strict=False)
        except RecursionError:
            raise StepgraphError("the JSON is nested too deeply") from None
        except ValueError as error:
            raise StepgraphError(f"the JSON is damaged or cut short ({error})") from None

    @property
    def data(self) -> Fields:
        """Return an API reply's object, or an empty dictionary for anything else."""
        return self.json if isinstance(self.json, dict) else {}

    def _json_text(self) -> str:
        """Decode the content as Unicode, which JSON should be, and use the charset only if that fails."""
        try:
            return self.content.decode(json.detect_encoding(self.content), "surrogatepass")
        except UnicodeDecodeError:
            if not self.charset:
                raise
            return decoded(self.content, self.charset)

    @cached_property
    def soup(self) -> BeautifulSoup:
        return soup_of("" if self.json else decoded(self.content, self.charset))

    @cached_property
    def _base(self) -> str:
        base = self.soup.find("base", href=True)
        return str(base["href"]).strip() if base else ""

    def links(self, references: Iterable[object]) -> list[str]:
        """Return the references as unique absolute http(s) URLs.

        Anything else is dropped, so that a page cannot name a local file.
        """
        urls = []
        for reference in references:
            if isinstance(reference, str) and reference.strip():
                try:
                    url = urljoin(urljoin(self.url or "https:", self._base), reference.strip())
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
    """Return a JSON value as a list, whether it is missing, one item, or a list already."""
    return value if isinstance(value, list) else [] if value is None else [value]


def objects(value: Any) -> list[Fields]:
    return [item for item in listed(value) if isinstance(item, dict)]


def dig(value: Any, *keys: str) -> Any:
    """Return the value nested under `keys`, or None if the JSON has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_video_file(url: str) -> bool:
    return bool(_VIDEO_FILE.search(urlsplit(url).path))
