"""The EXIF orientation, which is the only tag that is kept."""

import re
from contextlib import suppress

from PIL import ExifTags, Image

HEADER = b"Exif\0\0"
UPRIGHT = 1
_BLOCK = re.compile(rb"(?:Exif\0\0|eXIf)(?=II\*\0|MM\0\*)")


def orientation_of(image: Image.Image) -> int:
    """Return the EXIF orientation, from 1 to 8. An image with unreadable EXIF counts as upright."""
    with suppress(Exception):  # Pillow's EXIF reader raises errors of many kinds.
        return valid(image.getexif().get(ExifTags.Base.Orientation))
    return UPRIGHT


def orientation_in(content: bytes) -> int:
    """Return the EXIF orientation of a JPEG or PNG file that Pillow rejects for its other metadata."""
    if match := _BLOCK.search(content):
        with suppress(Exception):
            (exif := Image.Exif()).load(content[match.end() :])
            return valid(exif.get(ExifTags.Base.Orientation))
    return UPRIGHT


def valid(value: object) -> int:
    """Return a tag's value if it is an orientation, and otherwise `UPRIGHT`."""
    return next((number for number in range(1, 9) if number == value), UPRIGHT)


def block(orientation: int) -> bytes:
    """Return an EXIF block that holds only the orientation, without `HEADER`."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes().removeprefix(HEADER)
