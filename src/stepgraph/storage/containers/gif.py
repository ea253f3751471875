"""GIF: frames and extensions, each a chain of blocks. It has no orientation."""

FRAME, EXTENSION, TRAILER = b",", b"!", b";"
_KEPT = (FRAME, b"!\xf9", b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bICCRGBG1012")  # timing, looping and the profile


def stripped(content: bytes) -> bytes:
    start = 13 + _palette_size(content[10])
    parts = [content[:start]]
    while (kind := content[start : start + 1]) not in (TRAILER, b""):
        if kind not in (FRAME, EXTENSION):  # Decoders skip a stray byte.
            start += 1
            continue
        end = start + (11 + _palette_size(content[start + 9]) if kind == FRAME else 2)
        while end < len(content) and content[end]:
            end += content[end] + 1
        if content.startswith(_KEPT, start):
            parts.append(content[start:end] + b"\0")
        start = end + 1
    return b"".join([*parts, TRAILER])


def _palette_size(flags: int) -> int:
    return 3 << (flags & 7) + 1 if flags & 0x80 else 0
