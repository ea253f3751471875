"""PNG: named chunks."""

import struct
import zlib
from collections.abc import Iterator

from stepgraph.storage.containers import exif

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_KEPT = b"IHDR PLTE IDAT tRNS gAMA cHRM sRGB iCCP cICP mDCV cLLI sBIT bKGD pHYs acTL fcTL fdAT".split()


def stripped(content: bytes, orientation: int) -> bytes:
    parts = [SIGNATURE]
    for name, start, end in _chunks(content):
        if name in _KEPT:
            parts.append(content[start:end])
        if name == b"IHDR" and orientation != exif.UPRIGHT:
            parts.append(_chunk(b"eXIf", exif.block(orientation)))
    return b"".join([*parts, _chunk(b"IEND", b"")])


def colour_codes(content: bytes) -> tuple[int, int] | None:
    """Return the code points of the primaries and the transfer curve, which Pillow does not read."""
    for name, start, end in _chunks(content):
        if name == b"cICP" and len(body := content[start + 8 : end - 4]) == 4:
            return body[0], body[1]
    return None


def _chunks(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    start = len(SIGNATURE)
    while start + 8 <= len(content):
        size, name = struct.unpack_from(">I4s", content, start)
        if name == b"IEND":
            break
        yield name, start, start + size + 12
        start += size + 12


def _chunk(name: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)
