"""Read a reply's body within a limit, and notice when its end is missing."""

import re
import zlib

from urllib3 import HTTPResponse

_PACKED = ("gzip", "x-gzip", "deflate")
_MARKUP = re.compile(rb"[\xef\xbb\xbf\s]*<")
_ROOT = re.compile(rb"<(html|urlset|sitemapindex)[\s>]", re.IGNORECASE)


class TooLarge(Exception):
    pass


class CutOff(Exception):
    pass


def read_body(response: HTTPResponse, max_bytes: float) -> bytes:
    if (response.length_remaining or 0) > max_bytes:
        raise TooLarge
    received = bytearray()
    for chunk in response.stream(1 << 16, decode_content=False):
        received += chunk
        if len(received) > max_bytes:
            raise TooLarge
    content = bytes(received)
    for _ in _packings(response):
        content = _unpacked(content, max_bytes)
    if is_unframed(response) and lacks_end_tag(content):
        raise CutOff
    return content


def is_unframed(response: HTTPResponse) -> bool:
    """Return whether only the closing of the connection ends the body, so that truncation goes unnoticed."""
    return response.length_remaining is None and not response.chunked and not _packings(response)


def lacks_end_tag(content: bytes) -> bool:
    """Return whether a page or a sitemap opens its root element and never closes it."""
    root = _ROOT.search(content) if _MARKUP.match(content) else None
    # Scripts hold pieces of pages, so </body> counts only as the very end.
    return bool(root and not re.search(rb"</%s\s*>|</body>\s*\Z" % root[1], content, re.IGNORECASE))


def _packings(response: HTTPResponse) -> list[str]:
    codings = response.headers.get("Content-Encoding", "").lower().split(",")
    return [coding for coding in codings if coding.strip() in _PACKED]


def _unpacked(content: bytes, max_bytes: float) -> bytes:
    """Decompress a body. urllib3 can do this too, but it accepts a truncated stream as complete."""
    unpacked = bytearray()
    while content:
        decoder = zlib.decompressobj(32 + zlib.MAX_WBITS)  # either a gzip or a zlib header
        try:
            unpacked += decoder.decompress(content, int(max_bytes) + 1 - len(unpacked))
        except zlib.error:
            raise CutOff from None
        if len(unpacked) > max_bytes:
            raise TooLarge
        if not decoder.eof:
            raise CutOff
        content = decoder.unused_data if decoder.unused_data.startswith(b"\x1f\x8b") else b""
    return bytes(unpacked)
