"""Copies of images for others, which have no metadata such as the place, the time and the camera."""

import io
from pathlib import Path
from typing import NamedTuple

from stepgraph.storage.containers import stripped
from stepgraph.storage.images import Decoded, ImageError, decode, image_bytes

MAX_JPEG_SIDE = 65_500


class Copy(NamedTuple):
    content: bytes
    suffix: str
    size: tuple[int, int]  # upright


def without_metadata(path: Path) -> bytes:
    """Return the image file without its metadata, in the same format and not re-encoded.

    It keeps its orientation and colour profile. One that few programs can open becomes a JPEG in sRGB.

    EXIF, XMP, IPTC, comments, thumbnails and whatever follows the picture are gone. Stripping the result
    again changes nothing. An image that cannot be read raises `ImageError`.
    """
    decoded = decode(content := image_bytes(path), path)
    return _stripped(content, decoded, path) if decoded.common_format else _as_jpeg(decoded, path)


def for_labelling(path: Path) -> Copy:
    """Do as `without_metadata` does, for a tool such as LabelImg, which knows no profiles and no AVIF."""
    decoded = decode(content := image_bytes(path), path)
    if decoded.is_converted or not (format_ := decoded.common_format) or format_ == "AVIF":
        return Copy(_as_jpeg(decoded, path), ".jpg", decoded.image.size)
    suffix = ".jpg" if format_ in ("JPEG", "MPO") else f".{format_.lower()}"
    return Copy(_stripped(content, decoded, path), suffix, decoded.size)


def _stripped(content: bytes, decoded: Decoded, path: Path) -> bytes:
    try:
        cleaned = stripped(content, decoded.orientation)
        if cleaned != content and decode(cleaned, path).image.tobytes() != decoded.image.tobytes():
            raise ValueError("the picture would change")  # Its boxes would then be wrong.
    except Exception as error:  # A file that decodes may still be malformed in any other part.
        raise ImageError(f"{path}: its metadata cannot be removed ({error}); save it again") from None
    return cleaned


def _as_jpeg(decoded: Decoded, path: Path) -> bytes:
    if max(decoded.image.size) > MAX_JPEG_SIDE:
        raise ImageError(f"{path}: has a side of over {MAX_JPEG_SIDE:,} pixels, which a JPEG cannot hold")
    decoded.image.save(file := io.BytesIO(), "JPEG", quality=95, subsampling="4:4:4")
    return file.getvalue()
