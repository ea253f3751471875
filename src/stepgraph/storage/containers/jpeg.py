"""JPEG: marked segments, each scan followed by its coded data."""

import re
from collections.abc import Iterator

from stepgraph.storage.containers import exif

START, END = b"\xff\xd8", b"\xff\xd9"
SCAN, APP0, APP1, APP2, APP14 = 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")  # restart markers belong to the coded data


def stripped(content: bytes, orientation: int) -> bytes:
    jfif, parts = b"", []
    if orientation != exif.UPRIGHT:
        parts.append(_segment(APP1, exif.HEADER + exif.block(orientation)))
    for marker, body, coded in _segments(content):
        if marker == END[1]:  # it is never added, since decoders would then fill a cut file with grey
            parts.append(END)
        elif marker < APP0 or (marker == APP2 and body.startswith(b"ICC_PROFILE\0")):
            parts += [_segment(marker, body), coded]
        elif marker == APP0 and body.startswith(b"JFIF\0") and len(body) >= 14:
            jfif = _segment(marker, body[:12] + b"\0\0")  # the zeros are its thumbnail's size
        elif marker == APP14 and body.startswith(b"Adobe"):  # it says which colour space the data are in
            parts.append(_segment(marker, body[:12]))
    return b"".join([START, jfif, *parts])


def _segments(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Up to the first picture's end, after which phones put other pictures and clips."""
    found = _MARKER.search(content, len(START))
    while found and found[0] not in (START, END):
        marker, start = found[0][1], found.end()
        end = start + max(int.from_bytes(content[start : start + 2]), 2)
        found = _MARKER.search(content, end)
        coded = content[end : found.start() if found else None] if marker == SCAN else b""
        yield marker, content[start + 2 : end], coded
    if found:
        yield END[1], b"", b""


def _segment(marker: int, body: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body
