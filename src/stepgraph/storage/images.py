"""Opening images."""

import io
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image, UnidentifiedImageError

from stepgraph.core.errors import StepgraphError
from stepgraph.storage.containers import exif, stripped

MAX_PIXELS = 80_000_000
MAX_BYTES = 1_000_000_000  # This is more than `MAX_PIXELS` take with no compression.
# For some other formats, Pillow would start an external program.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
# Cached features are keyed by this. Give it any new value when an image that opens would get other pixels.
PIXELS_VERSION = "8104bb3bea6b80dc2d9d4bd373dba996135e8383c5859c4f2fd56fc3a1cb6e3c"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow warns of large images and odd EXIF, both of which are handled here.
warnings.filterwarnings("ignore", module=r"PIL\.")


class ImageError(StepgraphError):
    """One image cannot be used. Others may be fine."""


class Decoded(NamedTuple):
    image: Image.Image
    orientation: int  # the EXIF orientation of the pixels as the file stores them


def open_image(path: Path | str) -> Image.Image:
    """Return the image upright and in RGB, as a browser would show it on a white page.

    It carries no metadata, so none is written when it is saved.
    """
    return decode(image_bytes(path), path).image


def image_bytes(path: Path | str) -> bytes:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ImageError(f"{path}: over {MAX_BYTES:,} bytes, which is too large for an image")
        if not Path(path).is_file():  # A device or a pipe may never end.
            raise ImageError(f"{path}: not a file")
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise ImageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def decode(content: bytes, name: Path | str) -> Decoded:
    try:
        return _decode(content)
    except Image.DecompressionBombError:
        raise ImageError(f"{name}: the image has over {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        cause = f"not an image in {', '.join(FORMATS)}"
    except Exception as error:  # Pillow's decoders raise errors of every kind, and document few of them.
        cause = f"the image is damaged ({' '.join(str(error).split()) or type(error).__name__})"
    with suppress(Exception):  # Pillow rejects some files for their metadata alone.
        return _decode(stripped(content, exif.orientation_in(content)))
    raise ImageError(f"{name}: {cause}")


def _decode(content: bytes) -> Decoded:
    image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if image.format == "TIFF":  # Pillow rotates a TIFF as it loads it, and then drops the tag.
        orientation = exif.orientation_of(image)
        image.load()
    else:
        image.load()
        if (orientation := exif.orientation_of(image)) in _TURNS:
            image = image.transpose(_TURNS[orientation])
    if image.mode.startswith("I;16"):
        # Pillow would clip 16-bit values to white.
        image = image.convert("I").point(lambda value: value / 256)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    rgb = image.convert("RGB")
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "P") else None
    rgb.info = {"icc_profile": profile} if isinstance(profile, bytes) else {}
    return Decoded(rgb, orientation)
