"""JPEG: marked segments, each scan followed by its coded data."""

import re
from collections.abc import Iterator

from stepgraph.storage.containers import exif

START, END = b"\xff\xd8", b"\xff\xd9"
SCAN, APP0, APP1, APP2, APP14 = 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
# Restart markers are left out: they belong to the coded data.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")


def stripped(content: bytes, orientation: int) -> bytes:
    jfif, parts = b"", []
    if orientation != exif.UPRIGHT:
        parts.append(_segment(APP1, exif.HEADER + exif.block(orientation)))
    for marker, body, coded in _segments(content):
        # A missing end marker is never added, since decoders would then fill a truncated file with grey.
        if marker == END[1]:
            parts.append(END)
        elif marker < APP0 or (marker == APP2 and body.startswith(b"ICC_PROFILE\0")):
            parts += [_segment(marker, body), coded]
        elif marker == APP0 and body.startswith(b"JFIF\0") and len(body) >= 14:
            jfif = _segment(marker, body[:12] + b"\0\0")  # The zeros are the thumbnail's size.
        # This segment says which colour space the data are in.
        elif marker == APP14 and body.startswith(b"Adobe"):
            parts.append(_segment(marker, body[:12]))
    return b"".join([START, jfif, *parts])


def _segments(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each segment's marker, body and coded data, up to the end of the first picture.

    Phones append other pictures and clips after that.
    """
    match = _MARKER.search(content, len(START))
    while match and match[0] not in (START, END):
        marker, start = match[0][1], match.end()
        end = start + max(int.from_bytes(content[start : start + 2]), 2)
        match = _MARKER.search(content, end)
        coded = content[end : match.start() if match else None] if marker == SCAN else b""
        yield marker, content[start + 2 : end], coded
    if match:
        yield END[1], b"", b""


def _segment(marker: int, body: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body
