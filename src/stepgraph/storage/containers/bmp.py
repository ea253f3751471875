"""BMP has no place for metadata, but something may have been appended to it."""

import struct

FILE_HEADER, OLDEST_HEADER, NEWEST_HEADER = 14, 12, 124  # bytes
RUN_LENGTH_CODED = (1, 2)


def stripped(content: bytes) -> bytes:
    start, header = struct.unpack_from("<II", content, 10)
    if header == OLDEST_HEADER:
        (width, height, bits), compression, size = struct.unpack_from("<HH2xH", content, 18), 0, 0
    else:
        width, height, bits, compression, size = struct.unpack_from("<ii2xHII", content, 18)
    if compression not in RUN_LENGTH_CODED:
        size = (width * bits + 31) // 32 * 4 * abs(height)
    end = start + size
    if header == NEWEST_HEADER and content[70:74] == b"DEBM":  # The file has an embedded colour profile.
        end = max(end, FILE_HEADER + sum(struct.unpack_from("<II", content, 126)))
    return b"BM" + min(end, len(content)).to_bytes(4, "little") + content[6:end]
