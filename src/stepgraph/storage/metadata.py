"""Removing metadata, such as the place, the time and the camera, from images that will be shared."""

from pathlib import Path

from stepgraph.storage.containers import stripped
from stepgraph.storage.images import ImageError, decode, image_bytes


def without_metadata(path: Path) -> bytes:
    """Return the image file without its metadata, in the same format and not re-encoded.

    It keeps its orientation and colour profile.

    EXIF, XMP, IPTC, comments, thumbnails and whatever follows the picture are gone. Stripping the result
    again changes nothing. An image that cannot be read raises `ImageError`.
    """
    content = image_bytes(path)
    image, orientation = decode(content, path)
    try:
        cleaned = stripped(content, orientation)
        if cleaned != content and decode(cleaned, path).image.tobytes() != image.tobytes():
            raise ValueError("the picture would change")  # Its boxes would then be wrong.
    except Exception as error:  # A file that decodes may still be malformed in any other part.
        raise ImageError(f"{path}: its metadata cannot be removed ({error}); save it again") from None
    return cleaned
