"""PNG: named chunks."""

import struct
import zlib

from stepgraph.storage.containers import exif

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_KEPT = b"IHDR PLTE IDAT tRNS gAMA cHRM sRGB iCCP cICP mDCV cLLI sBIT bKGD pHYs acTL fcTL fdAT".split()


def stripped(content: bytes, orientation: int) -> bytes:
    parts, start = [SIGNATURE], len(SIGNATURE)
    while start + 8 <= len(content):
        size, name = struct.unpack_from(">I4s", content, start)
        if name == b"IEND":
            break
        if name in _KEPT:
            parts.append(content[start : start + size + 12])
        if name == b"IHDR" and orientation != exif.UPRIGHT:
            parts.append(_chunk(b"eXIf", exif.block(orientation)))
        start += size + 12
    return b"".join([*parts, _chunk(b"IEND", b"")])


def _chunk(name: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)
