"""AVIF and HEIF: nested boxes that point at data by file offset, so parts are blanked and never moved.

The orientation is a property of the picture, and not of its EXIF.
"""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

_KEPT = {  # keyed by the parent box
    b"": b"ftyp meta moov mdat".split(),
    b"meta": b"hdlr dinf pitm iloc iinf iref iprp idat grpl".split(),
    b"moov": b"mvhd trak".split(),
    b"trak": b"tkhd tref edts mdia".split(),
}
_DESCRIPTIONS = b"udes altt crtt mdft uuid cmin cmex".split()  # captions, times, and the camera's pose
_PICTURE_TRACKS = (b"pict", b"auxv", b"vide")
Span = tuple[int, int]


class Box(NamedTuple):
    name: bytes
    start: int
    body: int
    end: int


def stripped(content: bytes) -> bytes:
    top_boxes = [box for box in _boxes(content, 0, len(content)) if box.name in _KEPT[b""]]
    file = bytearray(content[: top_boxes[-1].end])
    _blank_others(file, Box(b"", 0, 0, len(file)))
    for meta in (box for box in top_boxes if box.name == b"meta"):
        parts = {box.name: box for box in _boxes(content, meta.body + 4, meta.end)}
        kept_items, spans = _picture_items(file, parts), _item_spans(content, parts)
        dropped_spans = [span for item in spans.keys() - kept_items for span in spans[item]]
        if not any(box.name == b"moov" for box in top_boxes):  # A still image has no data outside its items.
            dropped_spans += [
                (b.body, b.end) for b in [*top_boxes, *parts.values()] if b.name in (b"mdat", b"idat")
            ]
        for start, end in dropped_spans:
            _zero(file, start, end)
        for start, end in (span for item in spans.keys() & kept_items for span in spans[item]):
            file[start:end] = content[start : min(end, len(file))]
    return bytes(file)


def colour_codes(content: bytes) -> tuple[int, int] | None:
    """Return the code points of the primaries and the transfer curve, which Pillow does not read.

    Encoders list the main picture's properties first.
    """
    boxes = list(_boxes(content, 0, len(content)))
    for name, header in ((b"meta", 4), (b"iprp", 0), (b"ipco", 0)):
        boxes = [box for up in boxes if up.name == name for box in _boxes(content, up.body + header, up.end)]
    for box in boxes:
        if box.name == b"colr" and content.startswith(b"nclx", box.body) and box.end >= box.body + 8:
            return struct.unpack_from(">HH", content, box.body + 4)
    return None


def _boxes(content: bytes | bytearray, start: int, end: int) -> Iterator[Box]:
    while start + 8 <= end:
        size, body = int.from_bytes(content[start : start + 4]), start + 8
        if size == 1:
            size, body = int.from_bytes(content[body : body + 8]), body + 8
        stop = min(start + size, end) if size else end
        if stop < body:
            return
        yield Box(bytes(content[start + 4 : start + 8]), start, body, stop)
        start = stop


def _zero(file: bytearray, start: int, end: int) -> None:
    file[start:end] = bytes(len(file[start:end]))


def _blank_others(file: bytearray, parent: Box) -> None:
    for box in _boxes(file, parent.body + 4 * (parent.name == b"meta"), parent.end):
        if box.name in _DESCRIPTIONS or box.name not in _KEPT.get(parent.name, [box.name]):
            file[box.start + 4 : box.start + 8] = b"free"
            _zero(file, box.body, box.end)
        elif box.name in (*_KEPT, b"iprp", b"ipco", b"mdia"):
            _blank_others(file, box)
        # Each of these begins with its creation and modification times.
        elif box.name in (b"mvhd", b"tkhd", b"mdhd"):
            _zero(file, box.body + 4, box.body + (20 if file[box.body] else 12))
        elif (parent.name, box.name) == (b"mdia", b"hdlr"):
            track = file[box.body + 8 : box.body + 12]
            if track not in _PICTURE_TRACKS:
                raise ValueError("it has a track of sound or data")


def _picture_items(file: bytearray, parts: dict[bytes, Box]) -> set[int]:
    """Return the ids of the main picture and its tiles, transparency and gain map.

    Every other item in `file` is given a type that readers skip.
    """
    entries = {}
    item_info = parts[b"iinf"]
    for entry in _boxes(file, item_info.body + (8 if file[item_info.body] else 6), item_info.end):
        id_end = entry.body + (8 if file[entry.body] == 3 else 6)
        entries[int.from_bytes(file[entry.body + 4 : id_end])] = (id_end + 2, entry.end)
    kept_items = {item for item, (start, _) in entries.items() if file[start : start + 4] == b"tmap"}
    if main := parts.get(b"pitm"):
        kept_items.add(int.from_bytes(file[main.body + 4 : main.end]))
    dependencies: dict[int, list[int]] = {}
    if references := parts.get(b"iref"):
        width = 4 if file[references.body] else 2
        for box in _boxes(file, references.body + 4, references.end):
            source = int.from_bytes(file[box.body : box.body + width])
            for start in range(box.body + width + 2, box.end, width):
                target = int.from_bytes(file[start : start + width])
                if box.name == b"dimg":
                    dependencies.setdefault(source, []).append(target)
                elif box.name == b"auxl":
                    dependencies.setdefault(target, []).append(source)
    pending = list(kept_items)
    while pending:
        kept_items.update(required := dependencies.pop(pending.pop(), []))
        pending += required
    for item, (start, end) in entries.items():
        if item not in kept_items:
            _zero(file, start, end)
            file[start : start + 4] = b"free"
    return kept_items


def _item_spans(content: bytes, parts: dict[bytes, Box]) -> dict[int, list[Span]]:
    fields = io.BytesIO(content[parts[b"iloc"].body : parts[b"iloc"].end])

    def read(size: int) -> int:
        if len(field := fields.read(size)) < size:
            raise ValueError("its list of items is cut short")
        return int.from_bytes(field)

    version = read(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(read(1), 16), divmod(read(1), 16)
    id_size, spans = 4 if version == 2 else 2, dict[int, list[Span]]()
    for _ in range(read(id_size)):
        item, in_idat, _ = read(id_size), version and read(2) & 15 == 1, read(2)
        base, spans[item] = read(base_size) + (parts[b"idat"].body if in_idat else 0), []
        for _ in range(read(2) if length_size else min(read(2), 1)):
            _, start = read(index_size if version else 0), base + read(offset_size)
            spans[item].append((start, start + (read(length_size) or len(content))))
    return spans
