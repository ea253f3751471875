"""Sitemaps and their indexes, as sitemaps.org defines them."""

import gzip
import io
import re
import zlib
from typing import NamedTuple

from lxml import etree

from stepgraph.core.errors import StepgraphError
from stepgraph.crawl.bodies import lacks_end_tag
from stepgraph.readers.markup import decoded
from stepgraph.storage.media import is_url

MAX_SITEMAP_BYTES = 52_428_800  # the protocol's limit, after unpacking
_AMPERSAND_OR_CDATA = re.compile(r"&(?:amp;|apos;|(?!#?\w+;))|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
_BY_NUMBER = {"&": "&#38;", "&amp;": "&#38;", "&apos;": "&#39;"}


class Sitemap(NamedTuple):
    pages: dict[str, str | None]  # with each one's `lastmod`
    sitemaps: list[str]
    is_damaged: bool = False  # A damaged sitemap may list more than could be read.
    is_cut_short: bool = False


def read_sitemap(content: bytes) -> Sitemap:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_SITEMAP_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise StepgraphError("the gzip file is damaged") from None
    if len(content) > MAX_SITEMAP_BYTES:
        raise StepgraphError(f"it unpacks to over {MAX_SITEMAP_BYTES:,} bytes")
    if not is_url(text := decoded(content).lstrip()):
        return _from_xml(text)
    lines = [line.strip() for line in text.splitlines() if line.strip()]  # This is the plain text form.
    return Sitemap(dict.fromkeys(filter(is_url, lines)), [], is_damaged=not all(map(is_url, lines)))


def _from_xml(text: str) -> Sitemap:
    # Many sites leave a bare & in a URL. After that or any other error, libxml2 drops every entity that
    # is written by name, and keeps those that are written by number.
    content = _AMPERSAND_OR_CDATA.sub(lambda match: _BY_NUMBER.get(match[0], match[0]), text).encode()
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, recover=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None or root.tag.rpartition("}")[2] not in ("urlset", "sitemapindex"):
        raise StepgraphError("it is not a sitemap")
    is_damaged = bool(parser.error_log.filter_from_fatals())
    if is_cut_short := is_damaged and lacks_end_tag(content):
        del root[-1:]  # The last entry's URL may be truncated.

    def field(entry: etree._Element, name: str) -> str:
        return str(entry.findtext(f"{{*}}{name}", "")).strip()

    return Sitemap(
        {field(entry, "loc"): field(entry, "lastmod") or None for entry in root.iterfind("{*}url")},
        [field(entry, "loc") for entry in root.iterfind("{*}sitemap")],
        is_damaged,
        is_cut_short,
    )
