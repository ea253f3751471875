"""Sitemaps and their indexes, as sitemaps.org defines them."""

import gzip
import io
import zlib
from typing import NamedTuple

from lxml import etree

from stepgraph.errors import StepgraphError

MAX_SITEMAP_BYTES = 52_428_800  # the protocol's limit, after unpacking


class Sitemap(NamedTuple):
    pages: dict[str, str | None]  # with each one's `lastmod`
    sitemaps: list[str]


def read_sitemap(content: bytes) -> Sitemap:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_SITEMAP_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise StepgraphError("the gzip file is damaged") from None
    if len(content) > MAX_SITEMAP_BYTES:
        raise StepgraphError(f"it unpacks to over {MAX_SITEMAP_BYTES:,} bytes")
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    if content.startswith(b"http"):  # the text form, with a URL on each line
        return Sitemap(dict.fromkeys(content.decode(errors="replace").split()), [])

    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    root = etree.fromstring(content or b"<empty/>", parser)
    if root is None or root.tag.rpartition("}")[2] not in ("urlset", "sitemapindex"):
        raise StepgraphError("it is not a sitemap")

    def field(entry: etree._Element, name: str) -> str:
        return str(entry.findtext(f"{{*}}{name}", "")).strip()

    return Sitemap(
        {field(entry, "loc"): field(entry, "lastmod") or None for entry in root.iterfind("{*}url")},
        [field(entry, "loc") for entry in root.iterfind("{*}sitemap")],
    )
