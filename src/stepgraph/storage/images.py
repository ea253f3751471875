"""Opening images."""

import io
import math
import threading
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pi_heif import register_heif_opener  # type: ignore[import-untyped]
from PIL import Image, UnidentifiedImageError

from stepgraph.core.errors import StepgraphError
from stepgraph.storage.colours import Colours
from stepgraph.storage.containers import avif, exif, png, stripped
from stepgraph.storage.containers.tiff import Tag
from stepgraph.storage.deep_tiff import deep_tags, read_deep
from stepgraph.storage.profiles import in_srgb

MAX_PIXELS = 210_000_000  # The largest phone photos are 16,384 by 12,288.
MAX_WHOLE_PIXELS, REDUCTION = 80_000_000, 4  # Each side of a larger photo is divided by this.
MAX_BYTES = 1_000_000_000  # This is more than `MAX_PIXELS` take in 8 bits with no compression.
# For some other formats, Pillow would start an external program.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "BMP", "TIFF")
# Cached features are keyed by this. Give it any new value when an image that opens would get other pixels.
PIXELS_VERSION = "2: in sRGB"
_LARGE_PHOTO = threading.Lock()  # One can take over a gigabyte to decode, so threads take turns.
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
if Image.MAX_IMAGE_PIXELS:  # Pillow refuses an image of over twice this.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
register_heif_opener()


class ImageError(StepgraphError):
    """One image cannot be used. Others may be fine."""


class Decoded(NamedTuple):
    image: Image.Image
    orientation: int  # the EXIF orientation of the pixels as the file stores them
    size: tuple[int, int]  # upright, and before any reduction
    common_format: str | None  # None if few programs can open the file, for its format, depth or size
    is_converted: bool  # whether the file's colours are other than sRGB


def open_image(path: Path | str) -> Image.Image:
    """Return the image upright and in sRGB, as a browser would show it on a white page.

    One of over `MAX_WHOLE_PIXELS` is reduced. It carries no metadata, so none is written when it is saved.
    """
    return read_image(path).image


def read_image(path: Path | str) -> Decoded:
    return decode(image_bytes(path), path)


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
    except MemoryError as error:
        raise ImageError(f"{name}: the image is too large ({str(error) or 'out of memory'})") from None
    except UnidentifiedImageError:
        cause = f"not an image in {', '.join(FORMATS)}"
    except Exception as error:  # Pillow's decoders raise errors of every kind, and document few of them.
        cause = f"the image is damaged ({' '.join(str(error).split()) or type(error).__name__})"
    with suppress(Exception):  # Pillow rejects some files for their metadata alone.
        return _decode(stripped(content, exif.orientation_in(content)))
    raise ImageError(f"{name}: {cause}")


def _decode(content: bytes) -> Decoded:
    if tags := deep_tags(content):
        _check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
        with _LARGE_PHOTO:
            file = read_deep(content, tags)
    else:
        file = Image.open(io.BytesIO(content), formats=FORMATS)
        _check_size(*file.size)
    size, format_, is_large = file.size, file.format, file.width * file.height > MAX_WHOLE_PIXELS
    # Pillow rotates a TIFF as it loads it, and then drops the tag. libheif rotates a HEIF by the file's own
    # properties, which its EXIF only repeats.
    is_upright = format_ in ("TIFF", "HEIF")
    orientation = exif.orientation_of(file) if format_ == "TIFF" else exif.UPRIGHT
    with _LARGE_PHOTO if is_large else nullcontext():
        image = _reduced(file) if is_large else _in_eight_bits(file)
        stated = _stated_colours(file, content)
        if not is_upright:
            orientation = exif.valid(tags.get(Tag.Orientation)) if tags else exif.orientation_of(file)
        del file  # The pixels of a large one are freed before the next thread's turn.
    if orientation in _TURNS and not is_upright:
        image, size = image.transpose(_TURNS[orientation]), size[::-1] if orientation > 4 else size
    rgb, is_converted = _on_white(image, stated)
    is_common = not (is_large or tags or format_ == "HEIF")
    return Decoded(rgb, orientation, size, format_ if is_common else None, is_converted)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _on_white(image: Image.Image, stated: bytes | Colours | None) -> tuple[Image.Image, bool]:
    """Return a new image in sRGB with no transparency, and whether its colours had to be converted."""
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    opaque = image.convert(image.mode.removesuffix("A")) if alpha else image
    rgb = (converted := in_srgb(opaque, stated)) or opaque.convert("RGB")
    if alpha:
        rgb.putalpha(alpha)
        rgb = Image.alpha_composite(Image.new("RGBA", rgb.size, "white"), rgb).convert("RGB")
    rgb.info = {}
    return rgb, bool(converted)


def _reduced(file: Image.Image) -> Image.Image:
    """Load a photo at a fraction of its size. A JPEG is decoded so, and others are never copied whole."""
    if file.format in ("JPEG", "MPO"):
        file.draft(None, (file.width // REDUCTION, file.height // REDUCTION))
        return _in_eight_bits(file)
    file.load()
    reduced, rows = None, 64 * REDUCTION
    for top in range(0, file.height, rows):
        band = _in_eight_bits(file.crop((0, top, file.width, min(top + rows, file.height))), file)
        band = band.reduce(REDUCTION)
        reduced = reduced or Image.new(band.mode, (band.width, math.ceil(file.height / REDUCTION)))
        reduced.paste(band, (0, top // REDUCTION))
    return reduced or file


def _in_eight_bits(image: Image.Image, file: Image.Image | None = None) -> Image.Image:
    """Load the image, which may be a part of `file`, in L, LA, RGB, RGBA or CMYK."""
    image.load()
    if image.mode.startswith("I;16"):  # Pillow would clip these values to white.
        values = np.asarray(image)
        bits = getattr(file or image, "tag_v2", {}).get(Tag.BitsPerSample, (16,))[0]
        grey = Image.fromarray((values >> bits - 8).astype(np.uint8))
        if image.has_transparency_data:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        return grey
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _stated_colours(file: Image.Image, content: bytes) -> bytes | Colours | None:
    """Return the ICC profile or the code points. Where there are both, each format says which one counts."""
    if file.format == "PNG" and (codes := png.colour_codes(content)):
        return Colours(*codes)
    if isinstance(profile := file.info.get("icc_profile"), bytes) and profile:
        return profile
    if nclx := file.info.get("nclx_profile"):
        return Colours(nclx["color_primaries"], nclx["transfer_characteristics"])
    return Colours(*codes) if file.format == "AVIF" and (codes := avif.colour_codes(content)) else None
