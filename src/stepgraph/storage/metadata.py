"""Images as others may have them: without the place, the time or the camera."""

from pathlib import Path

from stepgraph.storage.containers import stripped
from stepgraph.storage.images import ImageError, decode, image_bytes


def without_metadata(path: Path) -> bytes:
    """The same image in the same format, not encoded again. It keeps its orientation and colour profile.

    EXIF, XMP, IPTC, comments, thumbnails and whatever follows the picture are gone. Stripping the result
    again changes nothing. An image that cannot be read raises `ImageError`.
    """
    content = image_bytes(path)
    image, orientation = decode(content, path)
    try:
        bare = stripped(content, orientation)
        if bare != content and decode(bare, path).image.tobytes() != image.tobytes():
            raise ValueError("the picture would change")  # and its boxes would then be wrong
    except Exception as error:  # a file that decodes may still be malformed in any other part
        raise ImageError(f"{path}: its metadata cannot be removed ({error}); save it again") from None
    return bare
