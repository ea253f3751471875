"""WebP: RIFF chunks, with flags in the first that say which others are there."""

import struct

from stepgraph.storage.containers import exif

HAS_EXIF, HAS_XMP = 0x08, 0x04
FRAME_HEADER = 16  # bytes
_KEPT = (b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ICCP")


def stripped(content: bytes, orientation: int) -> bytes:
    is_rotated = orientation != exif.UPRIGHT
    chunks = _kept(content[12 : 8 + int.from_bytes(content[4:8], "little")], HAS_EXIF * is_rotated)
    return _chunk(
        b"RIFF", b"WEBP" + chunks + (_chunk(b"EXIF", exif.block(orientation)) if is_rotated else b"")
    )


def _kept(chunks: bytes, flags: int) -> bytes:
    parts, start = [], 0
    while start + 8 <= len(chunks):
        name, size = struct.unpack_from("<4sI", chunks, start)
        body = chunks[start + 8 : start + 8 + size]
        if name == b"VP8X":
            parts.append(_chunk(name, bytes([body[0] & ~(HAS_EXIF | HAS_XMP) | flags]) + body[1:10]))
        elif name == b"ANMF":
            parts.append(_chunk(name, body[:FRAME_HEADER] + _kept(body[FRAME_HEADER:], flags)))
        elif name in _KEPT:
            parts.append(_chunk(name, body))
        start += 8 + size + size % 2
    return b"".join(parts)


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body + bytes(len(body) % 2)
